"""The end of a neuron: bias, shift and clamp."""

from amaranth import Cat, Const, Module, Mux, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.engine import timing
from ffp.engine.formats import BIAS
from ffp.layers import MAX_SHIFT
from hdl.pipeline import delay, delay_line, register
from hdl.ports import layout_of

_KEPT = 9  # bits that hold any signed or unsigned byte


def _overflows(value: Value, bit: int, sign: Value) -> Value:
    """Whether the bits from `bit` up are more than copies of the sign."""
    return (value[bit:] ^ sign.replicate(len(value[bit:]))).any()


class Requantiser(wiring.Component):
    """Turns a sum into an activation, one a clock.

    A full-width shifter would be large. This one keeps only the bits that can reach the byte, and notes whether any
    of those that it drops at the top was significant.

    Ports:
        sum, bias: one neuron's, on the same clock.
        low, high: the clamp's limits. Steady throughout an instruction.
        byte: follows `sum` by `latency` clocks.
    """

    latency = timing.REQUANTISER_LATENCY

    def __init__(self, sum_bits: int) -> None:
        super().__init__(
            {
                "sum": In(signed(sum_bits)),
                "bias": In(layout_of(BIAS)),
                "low": In(signed(_KEPT)),
                "high": In(signed(_KEPT)),
                "byte": Out(8),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Clock 1: add the bias.
        biased = register(m, "biased_sum", self.sum + self.bias.value)
        shift, sign = delay(m, "shift", self.bias.shift), delay_line(m, "sign", biased[-1], 3)

        # Clock 2: shift by a multiple of four.
        padded = Cat(biased, sign[0].replicate(MAX_SHIFT))
        coarse = register(m, "coarse", padded.bit_select(Cat(Const(0, 2), shift[2:]), _KEPT + 3))
        by_fours = Cat(_overflows(padded, by + _KEPT + 3, sign[0]) for by in range(0, MAX_SHIFT + 1, 4))
        overflow_by_fours = register(m, "overflow_by_fours", by_fours)
        shift = register(m, "shift_d2", shift)

        # Clock 3: shift by the rest.
        shifted = register(m, "shifted", coarse.bit_select(shift[:2], _KEPT).as_signed())
        by_ones = Cat(_overflows(coarse, by + _KEPT - 1, sign[1]) for by in range(4))
        coarse_overflow = register(m, "coarse_overflow", overflow_by_fours.bit_select(shift[2:], 1))
        fine_overflow = register(m, "fine_overflow", by_ones.bit_select(shift[:2], 1))

        # Clock 4: compare with the limits.
        below, above = register(m, "below_low", shifted < self.low), register(m, "above_high", shifted > self.high)
        overflow = register(m, "overflow", coarse_overflow | fine_overflow)
        unclamped = delay(m, "shifted", shifted[:8])

        # Clock 5: clamp.
        limit = Mux(Mux(overflow, sign[3], below), self.low[:8], self.high[:8])
        m.d.comb += self.byte.eq(register(m, "clamped", Mux(overflow | below | above, limit, unclamped)))
        return m
