"""Turns hits into the job's result bytes."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar import plan
from ffp.scratch import ScratchSizes


class HitWriter(wiring.Component):
    """Sends each hit with the number of its band, from which the host can tell where in the frame it lies.

    hits: the scratch index of each window that passed. One is taken together with its last byte.
    result: HIT_BYTES for each hit, least significant first, at most one every other clock.
    run: bands are counted from 0 while this is high.
    band_released: a pulse after the last hit of each band.
    """

    def __init__(self, scratch: ScratchSizes) -> None:
        super().__init__(
            {
                "hits": In(stream.Signature(scratch.index_bits)),
                "result": Out(stream.Signature(8)),
                "run": In(1),
                "band_released": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        band = Signal(8 * plan.HIT_BYTES - len(self.hits.payload), reset_less=True)
        byte_number = Signal(range(plan.HIT_BYTES))
        m.d.sync += band.eq(band + self.band_released)
        with m.If(~self.run):
            m.d.sync += band.eq(0)
        with m.If(~self.result.valid):
            m.d.sync += self.result.payload.eq(Cat(self.hits.payload, band).word_select(byte_number, 8))
            m.d.sync += self.result.valid.eq(self.hits.valid)
        with m.Elif(self.result.ready):
            m.d.sync += [self.result.valid.eq(0), byte_number.eq(byte_number + 1)]
            m.d.comb += self.hits.ready.eq(byte_number == plan.HIT_BYTES - 1)
        return m
