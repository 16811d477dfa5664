"""`ffp.crop.normalise` in three passes: the mean while cropping, then the spread, then the scaled pixels."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.crop import GAIN_FRACTION_BITS, MIN_DEVIATION, TARGET_DEVIATION
from ffp.engine.timing import QUOTIENT_BITS
from ffp.scratch import ScratchSizes
from hdl.network.arithmetic import add_with_carry
from hdl.network.multiplier import SharedMultiplier
from hdl.network.ports import GAIN_MULTIPLIER, NORMALISER_CONTROL
from hdl.pipeline import delay, register

_MAX_GAIN = (TARGET_DEVIATION << GAIN_FRACTION_BITS) // MIN_DEVIATION  # the quotient's top bit


class Normaliser(wiring.Component):
    """Gives a crop a mean of 0 and a fixed spread. One accumulator and one divider serve both measurements.

    The first pass sums the pixels as they are cropped, and the division after it gives their mean. The second sums
    their absolute deviations from that mean, and its division gives the gain. The third applies both.

    Ports:
        control: see `NORMALISER_CONTROL`.
        cropping: high throughout the first pass and its division.
        copying: high throughout an instruction that wants `scaled` to equal `stored`.
        pixels: how many the crop has.
        cropped: a pixel of the first pass.
        stored: `width` pixels of the second or third pass, from the scratch memory.
        count: adds the pixels to the sum. It comes with `cropped`, or `deviation_latency` clocks after `stored`.
        multiplier: multiplies the first pixel's deviation by the gain. Any second pixel has a multiplier of its own.
        scaled: follows `stored` by `latency` clocks.
    """

    deviation_latency = 1
    latency = deviation_latency + SharedMultiplier.latency + 2  # then the rounding and the clamp

    def __init__(self, scratch: ScratchSizes, width: int) -> None:
        super().__init__(
            {
                "control": In(NORMALISER_CONTROL),
                "cropping": In(1),
                "copying": In(1),
                "pixels": In(scratch.index_bits),
                "cropped": In(8),
                "stored": In(8).array(width),
                "count": In(1),
                "multiplier": Out(GAIN_MULTIPLIER),
                "scaled": Out(8).array(width),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        mean = Signal(8, reset_less=True)
        deviations = [register(m, f"deviation{number}", pixel - mean) for number, pixel in enumerate(self.stored)]
        total = self._sum(m, deviations)

        quotient = self._divide(m, Mux(self.cropping, total, self.pixels), Mux(self.cropping, self.pixels << 8, total))
        finding_mean = register(m, "finding_mean", self.control.divide & self.cropping)
        with m.If(self.copying & self.control.prepare):
            m.d.sync += mean.eq(0)
        with m.Elif(finding_mean):
            m.d.sync += mean.eq((quotient[-9:] + 1)[1:])
        gain = Mux(self.copying, 1 << GAIN_FRACTION_BITS, Mux(quotient[-1], _MAX_GAIN, quotient))
        m.d.comb += [self.multiplier.left.eq(deviations[0]), self.multiplier.right.eq(gain)]

        products = [self.multiplier.product]
        for deviation in deviations[1:]:
            factors = register(m, "second_deviation", deviation), register(m, "second_gain", self.multiplier.right)
            products.append(register(m, "second_product", factors[0] * factors[1], shape=products[0].shape()))
        for number, (scaled, product) in enumerate(zip(self.scaled, products, strict=True)):
            rounded = register(m, f"rounded{number}", ((product >> GAIN_FRACTION_BITS - 1) + 1)[1 : len(product) - 7])
            fits = rounded[7:].all() | ~rounded[7:].any() | self.copying
            clamped = Mux(fits, rounded[:8], Mux(rounded[-1], 0x80, 0x7F))
            m.d.comb += scaled.eq(register(m, f"clamped{number}", clamped))
        return m

    def _sum(self, m: Module, deviations: list[Signal]) -> Signal:
        """The sum of the cropped pixels, or of the deviations' magnitudes."""
        # A negative deviation is negated by inverting it here and adding one through an adder's carry.
        negative = [deviation[-1] & ~self.cropping for deviation in deviations]
        inverted = [deviation[:8] ^ deviation[-1].replicate(8) for deviation in deviations]
        magnitudes = inverted[0] if len(deviations) == 1 else add_with_carry(inverted[0], inverted[1], negative[1])
        addend = register(m, "addend", Mux(self.cropping, self.cropped, magnitudes))
        carry = register(m, "addend_carry", negative[0])
        addend_valid = delay(m, "count", self.count)
        total = Signal(len(self.pixels) + 8, reset_less=True)
        with m.If(self.control.prepare):
            m.d.sync += total.eq(0)
        with m.Elif(addend_valid):
            m.d.sync += total.eq(add_with_carry(total, addend, carry))
        return total

    def _divide(self, m: Module, numerator: Value, denominator: Value) -> Signal:
        """The first QUOTIENT_BITS bits of a fraction, by non-restoring division at two clocks a bit.

        One clock chooses the sign of the term, and the next adds it. For a fraction of 1/2 or more, only the first
        bit is right.
        """
        dividing = self.control.divide
        remainder = Signal(len(denominator) + 1, reset_less=True)
        quotient = Signal(QUOTIENT_BITS, reset_less=True)
        adding = Signal(reset_less=True)
        subtract = register(m, "subtract", ~remainder[-1])
        term = register(m, "divisor_term", Cat(denominator, 0) ^ (~remainder[-1]).replicate(len(remainder)))
        m.d.sync += adding.eq(dividing & ~adding)
        with m.If(adding | ~dividing):
            m.d.sync += remainder.eq(Mux(dividing, Cat(subtract, remainder[:-1]) + term, numerator))
        with m.If(dividing & ~adding):
            m.d.sync += quotient.eq(Cat(~remainder[-1], quotient))
        return quotient
