"""The end of a neuron: bias, shift and clamp."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.engine.formats import BIAS
from ffp.layers import MAX_SHIFT
from hdl.pipeline import delayed
from hdl.ports import layout_of

_KEPT = 9  # bits that hold any signed or unsigned byte


def _spills(value: Any, bit: int, sign: Any) -> Any:
    """Whether the bits from `bit` up are more than copies of the sign."""
    return (value[bit:] ^ sign.replicate(len(value[bit:]))).any()


class Requantiser(wiring.Component):
    """`byte` follows `sum` and `bias` by five clocks."""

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

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        total, shift = delayed(m, self.sum + self.bias.value), delayed(m, self.bias.shift)

        shifts, sign = range(0, MAX_SHIFT + 1, 4), total[-1]
        padded = Cat(total, sign.replicate(MAX_SHIFT))
        coarse = delayed(m, padded.bit_select(Cat(Const(0, 2), shift[2:]), _KEPT + 3))
        spills = [delayed(m, _spills(padded, by + _KEPT + 3, sign)) for by in shifts]
        shift, sign = delayed(m, shift), delayed(m, sign)

        value = delayed(m, coarse.bit_select(shift[:2], _KEPT).as_signed())
        spilled = delayed(m, Cat(spills).bit_select(shift[2:], 1))
        spilled |= delayed(m, Cat(_spills(coarse, by + _KEPT - 1, sign) for by in range(4)).bit_select(shift[:2], 1))
        sign = delayed(m, sign)

        below, above = delayed(m, value < self.low), delayed(m, value > self.high)
        spilled, sign, value = delayed(m, spilled), delayed(m, sign), delayed(m, value[:8])
        bound = Mux(Mux(spilled, sign, below), self.low[:8], self.high[:8])
        m.d.comb += self.byte.eq(delayed(m, Mux(spilled | below | above, bound, value)))
        return m
