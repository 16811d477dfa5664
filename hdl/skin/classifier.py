"""From RGB565 to HSL, and from there through the loadable table to skin or not: a pixel a clock."""

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.skin import colour
from ffp.skin.colour import CHANNEL_BITS, LIGHTNESS_BITS, SATURATION_BITS, SECTOR_BITS
from hdl.pipeline import delay, register
from hdl.ports import TABLE_WRITE, strobe
from hdl.ram import Ram

HSL = data.StructLayout({"lightness": LIGHTNESS_BITS, "saturation": SATURATION_BITS, "hue": range(colour.HUES)})


def _fraction(m: Module, name: str, remainder: Value, divisor: Value, bits: int) -> Value:
    """The first `bits` binary places of `remainder / divisor`, by restoring division. Each bit takes a clock."""
    quotient = Cat()
    for stage in range(1, bits + 1):
        difference = (remainder << 1) - divisor
        negative = difference[-1]
        quotient = register(m, f"{name}_quotient{stage}", Cat(~negative, quotient))
        restored = Mux(negative, remainder << 1, difference)
        remainder = register(m, f"{name}_remainder{stage}", restored, shape=len(divisor))
        divisor = register(m, f"{name}_divisor{stage}", divisor)
    return quotient


def _channels(word: Value) -> tuple[Value, Value, Value]:
    """Red, green and blue, each widened to six bits."""
    return Cat(word[15], word[11:]), word[5:11], Cat(word[4], word[:5])


class RgbToHsl(wiring.Component):
    """Converts a colour exactly as `ffp.skin.colour.hsl` does.

    Ports:
        word: An RGB565 pixel, on every clock.
        hsl: Its hue, saturation and lightness, `latency` clocks later.
    """

    latency = 3 + SATURATION_BITS  # compare the channels, sort them, subtract; then divide

    def __init__(self) -> None:
        super().__init__({"word": In(16), "hsl": Out(HSL)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        red, green, blue = _channels(self.word)
        pairs = {"red_ge_green": (red, green), "green_ge_blue": (green, blue), "blue_ge_red": (blue, red)}
        order = rg, gb, br = [register(m, name, a >= b) for name, (a, b) in pairs.items()]

        red, green, blue = _channels(delay(m, "word", self.word))
        high = register(m, "high", Mux(rg & ~br, red, Mux(gb, green, blue)))
        low = register(m, "low", Mux(~rg & br, red, Mux(gb, blue, green)))
        middle = register(m, "middle", Mux(rg == br, red, Mux(rg == gb, green, blue)))
        sectors = Array(Const(colour.SECTORS.get((n & 1, n >> 1 & 1, n >> 2), 0), 3) for n in range(8))
        sector = register(m, "sector", sectors[Cat(order)])
        grey = register(m, "grey", Cat(order).all())

        chroma = register(m, "chroma", high - low, shape=CHANNEL_BITS)
        rise = register(m, "rise", middle - low, shape=CHANNEL_BITS)
        total = register(m, "total", high + low)
        total_plus_one = register(m, "total_plus_one", high + low + 1)
        sector, grey = delay(m, "sector", sector), delay(m, "grey", grey)

        # The most chroma at this lightness is the lesser of total and 2 x WHITE - total. The second is the complement
        # of total + 1. A grey would divide zero by zero, so its divisors become one.
        most_chroma = Mux(total[-1], ~total_plus_one[:-1], total[:-1])
        saturation = _fraction(m, "saturation", chroma, most_chroma | grey, SATURATION_BITS)
        within_sector = _fraction(m, "hue", rise, chroma | grey, SECTOR_BITS)
        sector = delay(m, "hue_sector", sector, SECTOR_BITS)
        hue = Cat(within_sector ^ sector[0].replicate(SECTOR_BITS), sector)  # in odd sectors the middle channel falls
        m.d.comb += [
            self.hsl.hue.eq(delay(m, "hue", hue, SATURATION_BITS - SECTOR_BITS)),
            self.hsl.saturation.eq(saturation),
            self.hsl.lightness.eq(delay(m, "lightness", total[-LIGHTNESS_BITS:], SATURATION_BITS)),
        ]
        return m


class SkinClassifier(wiring.Component):
    """Says whether a pixel's colour is skin, by looking up one bit of a table.

    Ports:
        pixels: RGB565 words, at most one a clock.
        skin: The answer for each, `latency` clocks later.
        table: Writes the table, 32 bits at a time.
    """

    def __init__(self) -> None:
        self._converter = RgbToHsl()
        self._table = Ram(32, (1 << colour.TABLE_BITS) // 32, name="skin table")
        self.latency = self._converter.latency + 1 + self._table.latency + 2  # the index; then a byte, then a bit
        super().__init__({"pixels": In(strobe(16)), "skin": Out(strobe(1)), "table": In(TABLE_WRITE)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        write = self.table.payload
        m.submodules.converter = converter = self._converter
        m.submodules.table = table = self._table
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
        index = register(m, "index", Cat(hsl.lightness, hsl.saturation, hue_bin))
        m.d.comb += table.read[0].address.eq(index[5:])
        bit_in_word = delay(m, "bit_in_word", index[:5], table.latency)
        byte = register(m, "table_byte", table.read[0].data.word_select(bit_in_word[3:], 8))
        m.d.sync += self.skin.payload.eq(byte.bit_select(delay(m, "bit_in_byte", bit_in_word[:3]), 1))
        m.d.comb += self.skin.valid.eq(delay(m, "valid", self.pixels.valid, self.latency, reset=True))
        return m
