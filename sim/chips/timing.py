"""Measures the time since an event, for the models that check a chip's timing."""

from typing import Any

from amaranth import Module, Signal, Value


def within(m: Module, event: Any, clocks: int) -> Value:
    """True from the clock after `event` until `clocks` have passed since it."""
    left = Signal(range(clocks + 1))
    with m.If(event):
        m.d.sync += left.eq(clocks - 1)
    with m.Elif(left != 0):
        m.d.sync += left.eq(left - 1)
    return left != 0
