"""From RGB565 to HSL, and from there through the loadable table to skin or not: a pixel a clock."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.skin import colour
from ffp.skin.colour import CHANNEL_BITS, LIGHTNESS_BITS, SATURATION_BITS, SECTOR_BITS
from hdl.pipeline import delayed, narrowed
from hdl.ports import TABLE_WRITE
from hdl.ram import Ram

HSL = data.StructLayout({"lightness": LIGHTNESS_BITS, "saturation": SATURATION_BITS, "hue": range(colour.HUES)})


def _fraction(m: Module, part: Any, whole: Any, bits: int) -> Any:
    """Restoring division, a bit and a clock a stage."""
    quotient = Cat()
    for _ in range(bits):
        difference = (part << 1) - whole
        short = difference[-1]
        quotient = delayed(m, Cat(~short, quotient))
        part, whole = narrowed(m, Mux(short, part << 1, difference), len(whole)), delayed(m, whole)
    return quotient


class RgbToHsl(wiring.Component):
    """Equals `ffp.skin.colour.hsl`, LATENCY clocks later."""

    LATENCY = 3 + SATURATION_BITS

    def __init__(self) -> None:
        super().__init__({"word": In(16), "hsl": Out(HSL)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        def channels(word: Any) -> tuple[Any, Any, Any]:
            return Cat(word[15], word[11:]), word[5:11], Cat(word[4], word[:5])

        red, green, blue = channels(self.word)
        order = rg, gb, br = [delayed(m, a >= b) for a, b in ((red, green), (green, blue), (blue, red))]

        red, green, blue = channels(delayed(m, self.word))
        high = delayed(m, Mux(rg & ~br, red, Mux(gb, green, blue)))
        low = delayed(m, Mux(~rg & br, red, Mux(gb, blue, green)))
        middle = delayed(m, Mux(rg == br, red, Mux(rg == gb, green, blue)))
        sectors = Array(Const(colour.SECTORS.get((n & 1, n >> 1 & 1, n >> 2), 0), 3) for n in range(8))
        sector, grey = delayed(m, sectors[Cat(order)]), delayed(m, Cat(order).all(), 2)

        chroma, rise = (narrowed(m, value - low, CHANNEL_BITS) for value in (high, middle))
        total = delayed(m, high + low)
        # 2 x WHITE - total is the complement of total + 1. At WHITE itself the two choices are equal.
        beyond = delayed(m, high + low + 1)
        reach = Mux(total[-1], ~beyond[:-1], total[:-1])

        # A grey would divide nothing by nothing.
        saturation = _fraction(m, chroma, reach | grey, SATURATION_BITS)
        along = _fraction(m, rise, chroma | grey, SECTOR_BITS)
        sector = delayed(m, sector, 1 + SECTOR_BITS)
        hue = Cat(along ^ sector[0].replicate(SECTOR_BITS), sector)
        m.d.comb += [
            self.hsl.hue.eq(delayed(m, hue, SATURATION_BITS - SECTOR_BITS)),
            self.hsl.saturation.eq(saturation),
            self.hsl.lightness.eq(delayed(m, total[-LIGHTNESS_BITS:], SATURATION_BITS)),
        ]
        return m


class SkinClassifier(wiring.Component):
    """Says of each pixel whether the table holds its colour to be skin, 12 clocks later."""

    def __init__(self) -> None:
        super().__init__(
            {
                "pixels": In(stream.Signature(16, always_ready=True)),
                "skin": Out(stream.Signature(1, always_ready=True)),
                "table": In(TABLE_WRITE),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        write = self.table.payload
        m.submodules.converter = converter = RgbToHsl()
        m.submodules.table = table = Ram(32, (1 << colour.TABLE_BITS) // 32, name="skin table")
        m.d.comb += [
            converter.word.eq(self.pixels.payload),
            table.write.address.eq(write.address),
            table.write.data.eq(write.data),
            table.write.enable.eq(self.table.valid & (write.address[len(table.write.address) :] == 0)),
        ]

        hsl, hue_bin = converter.hsl, Signal(range(colour.HUE_BINS[-1] + 1))
        with m.Switch(hsl.hue):
            for hue, number in enumerate(colour.HUE_BINS):
                with m.Case(hue):
                    m.d.comb += hue_bin.eq(number)
        index = delayed(m, Cat(hsl.lightness, hsl.saturation, hue_bin))
        m.d.comb += table.read[0].address.eq(index[5:])
        bit = delayed(m, index[:5], 2)
        byte = delayed(m, table.read[0].data.word_select(bit[3:], 8))
        m.d.sync += self.skin.payload.eq(byte.bit_select(delayed(m, bit[:3]), 1))
        m.d.comb += self.skin.valid.eq(delayed(m, self.pixels.valid, RgbToHsl.LATENCY + 5, reset=True))
        return m
