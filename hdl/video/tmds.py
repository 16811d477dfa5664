"""The TMDS encoder of one of DVI's three channels."""

from amaranth import Array, Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.video.tmds import CONTROL_SYMBOLS, SYMBOL_BITS
from hdl.pipeline import delay, register


class TmdsEncoder(wiring.Component):
    """Gives what `ffp.video.tmds` does.

    Ports:
        active, byte, control: `byte` is sent while `active` is high, and `control` otherwise.
        symbol: Follows them by `latency` clocks, from a register.
    """

    latency = 3

    def __init__(self) -> None:
        super().__init__({"active": In(1), "byte": In(8), "control": In(2), "symbol": Out(SYMBOL_BITS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        by_xnor = sum(self.byte[1:]) > 3  # more than four ones, or four and bit 0 is not one of them
        chain = Cat(self.byte[: bit + 1].xor() ^ (by_xnor & bit % 2) for bit in range(8))
        chained = register(m, "chained", Cat(chain, ~by_xnor))
        excess = register(m, "excess_ones", sum(chained[:8]) - 4, shape=signed(4))
        chained = delay(m, "chained", chained)

        disparity = Signal(signed(4))  # half of the ones that the line has had more than zeros
        balanced = (disparity == 0) | (excess == 0)
        inverted = Mux(balanced, ~chained[8], disparity[-1] == excess[-1])
        active = delay(m, "active", self.active, self.latency - 1)
        control = delay(m, "control", self.control, self.latency - 1)
        with m.If(active):
            m.d.sync += [
                self.symbol.eq(Cat(chained[:8] ^ inverted.replicate(8), chained[8], inverted)),
                disparity.eq(disparity + Mux(inverted, chained[8] - excess, excess - ~chained[8])),
            ]
        with m.Else():
            m.d.sync += [self.symbol.eq(Array(CONTROL_SYMBOLS)[control]), disparity.eq(0)]
        return m
