"""Pipeline registers and delay lines. Each is given the name that it will have in a waveform or a timing report."""

from collections.abc import Sequence

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike, ValueCastable, ValueLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out


def register(
    m: Module,
    name: str,
    value: ValueLike,
    *,
    shape: ShapeLike | None = None,
    enable: ValueLike | None = None,
    reset: bool = False,
) -> Signal:
    """`value` one clock later, in a register called `name`.

    The register has the shape of `value`, so a struct or an enum stays one, unless `shape` narrows or widens it. With
    `enable`, it loads only on the clocks when that is high. Valid flags need `reset`; for data it only costs logic.
    """
    # Amaranth has no public way to ask whether a conditional block is open.
    if m.domain._depth:
        raise ValueError(
            f"the register {name!r} is made under m.If, m.Switch or m.FSM, whose condition would become its enable: "
            "make it outside the block, and pass enable= if it should hold its value"
        )
    if shape is None:
        shape = (value if isinstance(value, ValueCastable) else Value.cast(value)).shape()
    output = Signal(shape, name=name, reset_less=not reset)
    if enable is None:
        m.d.sync += output.eq(value)
    else:
        with m.If(enable):
            m.d.sync += output.eq(value)
    return output


def delay_line(
    m: Module, name: str, value: ValueLike, clocks: int, *, enable: ValueLike | None = None, reset: bool = False
) -> list[Signal]:
    """Every tap of a shift register: item `n` is `value` as it was `n` clocks ago, in a register called `name_dn`."""
    if clocks < 0:
        raise ValueError(f"{name!r} cannot be delayed by {clocks} clocks: it is needed before it is ready")
    taps = [value]
    for stage in range(1, clocks + 1):
        taps.append(register(m, f"{name}_d{stage}", taps[-1], enable=enable, reset=reset))
    return taps


def delay(
    m: Module, name: str, value: ValueLike, clocks: int = 1, *, enable: ValueLike | None = None, reset: bool = False
) -> Signal:
    """`value` as it was `clocks` ago: the last tap of a `delay_line`, or `value` itself for no clocks."""
    return delay_line(m, name, value, clocks, enable=enable, reset=reset)[-1]


def sparse_delay_line(
    m: Module, name: str, value: ValueLike, strobes: Sequence[ValueLike], spacing: int
) -> list[Signal]:
    """A `delay_line` with one register for each `spacing` clocks, for a value that changes no more often than that.

    `strobes` is the `delay_line` of a flag that is high on the first clock of each new value. Item `n` of the result
    holds that value on the clock when `strobes[n]` is high.
    """
    taps = [value]
    for clock, strobe in enumerate(strobes[:-1], start=1):
        taps.append(taps[-1] if clock % spacing else register(m, f"{name}_d{clock}", taps[-1], enable=strobe))
    return taps


class Skid(wiring.Component):
    """A skid buffer: it cuts every timing path of a stream, that of `ready` included, and still passes an item a clock.

    input, output: the stream. An item takes one clock to pass, and a second one waits here during a stall.
    clear: drops both items at the next clock edge.
    """

    def __init__(self, shape: ShapeLike) -> None:
        self.shape = shape
        super().__init__({"input": In(stream.Signature(shape)), "output": Out(stream.Signature(shape)), "clear": In(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        front = Signal(self.shape, reset_less=True)
        spare = Signal(self.shape, reset_less=True)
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
