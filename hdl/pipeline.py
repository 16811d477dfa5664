"""Pipeline registers."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out


def delayed(m: Module, value: Any, clocks: int = 1, *, reset: bool = False) -> Any:
    """`value` as it was `clocks` ago. Data needs no reset, which would cost logic; valid flags do."""
    for _ in range(clocks):
        register = Signal.like(
            value if hasattr(value, "as_value") else Value.cast(value), name="delayed", reset_less=not reset
        )
        m.d.sync += register.eq(value)
        value = register
    return value


def timeline(m: Module, value: Any, clocks: int, *, reset: bool = False) -> list[Any]:
    """`value` as it is now, one clock ago, and so on up to `clocks` ago."""
    history = [value]
    for _ in range(clocks):
        history.append(delayed(m, history[-1], reset=reset))
    return history


def narrowed(m: Module, value: Any, shape: Any) -> Signal:
    """`value` a clock later, in a register of `shape`."""
    register = Signal(shape, name="narrowed", reset_less=True)
    m.d.sync += register.eq(value)
    return register


class Skid(wiring.Component):
    """Passes a stream on at full rate with a register on every output, `ready` included. `clear` empties it."""

    def __init__(self, shape: Any) -> None:
        self.shape = shape
        super().__init__({"input": In(stream.Signature(shape)), "output": Out(stream.Signature(shape)), "clear": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spare, front = Signal(self.shape, reset_less=True), Signal(self.shape, reset_less=True)
        room = Signal(init=1)
        m.d.comb += [self.input.ready.eq(room), self.output.payload.eq(front)]
        with m.If(room):
            m.d.sync += spare.eq(self.input.payload)
        with m.If(self.output.ready | ~self.output.valid):
            m.d.sync += [
                front.eq(Mux(room, self.input.payload, spare)),
                self.output.valid.eq(self.input.valid | ~room),
                room.eq(1),
            ]
        with m.Elif(self.input.valid):
            m.d.sync += room.eq(0)
        with m.If(self.clear):
            m.d.sync += [self.output.valid.eq(0), room.eq(1)]
        return m
