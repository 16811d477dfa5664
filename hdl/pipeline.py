"""Pipeline registers."""

from typing import Any

from amaranth import Module, Signal, Value


def delayed(m: Module, value: Any, clocks: int = 1, *, reset: bool = False) -> Any:
    """`value` as it was `clocks` ago. Data needs no reset, which would cost logic; valid flags do."""
    for _ in range(clocks):
        register = Signal.like(
            value if hasattr(value, "as_value") else Value.cast(value), name="delayed", reset_less=not reset
        )
        m.d.sync += register.eq(value)
        value = register
    return value
