"""Turns DVI's symbols into pairs of bits, for the DDR cells of an FPGA that has no ten-to-one serialiser."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from hdl.build.clocks import DVI_RATIO


class Serialiser(wiring.Component):
    """Needs the domains `video` and `dvi`, the second exactly five times as fast, and from the same PLL.

    The tools do not time the paths between the two. So the fast side finds out once when the symbols change, and from
    then on takes them two or three of its clocks after that, when they have long been steady.

    Ports:
        symbols: Ten bits for each lane, from registers in `video`.
        pairs: Two bits of each on every clock of `dvi`, from the least significant on.
        running: Asynchronous. It must be low until both clocks are steady.
    """

    def __init__(self, lanes: int) -> None:
        super().__init__({"symbols": In(10).array(lanes), "pairs": Out(2).array(lanes), "running": In(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pixel_parity, seen_parity, last_parity = Signal(), Signal(), Signal()
        running, aligned = Signal(), Signal()
        m.d.video += pixel_parity.eq(~pixel_parity)
        m.submodules.parity = FFSynchronizer(pixel_parity, seen_parity, o_domain="dvi")
        m.submodules.running = FFSynchronizer(self.running, running, o_domain="dvi")
        changed = running & (seen_parity != last_parity)

        phase = Signal(DVI_RATIO)  # one-hot
        m.d.dvi += [
            last_parity.eq(seen_parity),
            aligned.eq(running & (aligned | changed)),
            phase.eq(Mux(aligned, phase.rotate_left(1), changed)),
        ]
        for lane, (symbol, pair) in enumerate(zip(self.symbols, self.pairs, strict=True)):
            unsent = Signal(len(symbol), name=f"unsent{lane}")
            m.d.dvi += unsent.eq(Mux(phase[-1], symbol, unsent[2:]))
            m.d.comb += pair.eq(unsent)
        return m
