"""`ffp.crop.normalise` in three passes: the mean while cropping, then the spread, then the scaled pixels."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.crop import GAIN_FRACTION_BITS, MIN_DEVIATION, TARGET_DEVIATION
from ffp.engine.timing import QUOTIENT_BITS
from ffp.scratch import ScratchSizes
from hdl.pipeline import delayed

_MAX_GAIN = (TARGET_DEVIATION << GAIN_FRACTION_BITS) // MIN_DEVIATION  # the quotient's top bit


class Normaliser(wiring.Component):
    """Sums `cropped` while `cropping`, and otherwise the deviation of `stored` a clock before, when `count` is high.

    `dividing` then turns that sum into the mean or the gain. The multiplier is lent: `product` must be `deviation`
    times `gain` two clocks later. `scaled` follows `stored` by five clocks; while `copying`, it equals it.
    """

    def __init__(self, scratch: ScratchSizes) -> None:
        super().__init__(
            {
                **dict.fromkeys(("prepare", "cropping", "copying", "count", "dividing"), In(1)),
                "pixels": In(scratch.index_bits),
                "cropped": In(8),
                "stored": In(8),
                "deviation": Out(signed(9)),
                "gain": Out(QUOTIENT_BITS),
                "product": In(signed(9 + QUOTIENT_BITS)),
                "scaled": Out(8),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        mean, total = Signal(8, reset_less=True), Signal(len(self.pixels) + 8, reset_less=True)
        deviation = delayed(m, self.stored - mean)
        negative = deviation[-1] & ~self.cropping
        addend = delayed(m, Mux(self.cropping, self.cropped, deviation[:8] ^ negative.replicate(8)))
        carry, counts = delayed(m, negative), delayed(m, self.count)
        with m.If(self.prepare):
            m.d.sync += total.eq(0)
        with m.Elif(counts):
            m.d.sync += total.eq((Cat(carry, total) + Cat(carry, addend))[1:])

        quotient = self._divide(m, Mux(self.cropping, total, self.pixels), Mux(self.cropping, self.pixels << 8, total))
        finds_mean = delayed(m, self.dividing & self.cropping)
        with m.If(self.copying & self.prepare):
            m.d.sync += mean.eq(0)
        with m.Elif(finds_mean):
            m.d.sync += mean.eq((quotient[-9:] + 1)[1:])
        gain = Mux(self.copying, 1 << GAIN_FRACTION_BITS, Mux(quotient[-1], _MAX_GAIN, quotient))
        m.d.comb += [self.deviation.eq(deviation), self.gain.eq(gain)]

        rounded = delayed(m, ((self.product >> GAIN_FRACTION_BITS - 1) + 1)[1 : len(self.product) - 7])
        fits = rounded[7:].all() | ~rounded[7:].any() | self.copying
        m.d.comb += self.scaled.eq(delayed(m, Mux(fits, rounded[:8], Mux(rounded[-1], 0x80, 0x7F))))
        return m

    def _divide(self, m: Module, numerator: Any, denominator: Any) -> Signal:
        """The fraction's first bits, by non-restoring division at two clocks a bit. From 1/2 up, only the first."""
        remainder = Signal(len(denominator) + 1, reset_less=True)
        quotient, adding = Signal(QUOTIENT_BITS, reset_less=True), Signal(reset_less=True)
        subtract = delayed(m, ~remainder[-1])
        term = delayed(m, Cat(denominator, 0) ^ (~remainder[-1]).replicate(len(remainder)))
        m.d.sync += adding.eq(self.dividing & ~adding)
        with m.If(adding | ~self.dividing):
            m.d.sync += remainder.eq(Mux(self.dividing, Cat(subtract, remainder[:-1]) + term, numerator))
        with m.If(self.dividing & ~adding):
            m.d.sync += quotient.eq(Cat(~remainder[-1], quotient))
        return quotient
