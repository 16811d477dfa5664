"""The scaler's arithmetic: bilinear interpolation, a pixel a clock."""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar.levels import WEIGHT_BITS
from ffp.haar.sizes import HaarSizes
from hdl.haar.columns import ColumnPicker
from hdl.haar.layouts import CURRENT_STRIP, PIXELS
from hdl.haar.rows import SOURCE_ROW
from hdl.pipeline import delay, delay_line, register, sparse_delay_line
from hdl.ram import Ram


class Blend(wiring.Component):
    """Interpolates between two values with one multiplier.

    near, far, weight: new ones may enter on every clock. The weight is a fraction.
    blended: near x (1 - weight) + far x weight + `plus`, with WEIGHT_BITS fractional bits, `latency` clocks later.
    """

    latency = 3

    def __init__(self, bits: int, plus: int = 0) -> None:
        self.plus = plus
        ports = {"near": In(bits), "far": In(bits), "weight": In(WEIGHT_BITS), "blended": Out(bits + WEIGHT_BITS)}
        super().__init__(ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits = len(self.near)
        span = register(m, "span", self.far - self.near, shape=signed(bits + 1))
        part_of_span = register(m, "part_of_span", span * delay(m, "weight", self.weight))
        base = register(m, "base", delay(m, "near", self.near) + self.plus, shape=bits)
        total = register(m, "total", (base << WEIGHT_BITS) + part_of_span, shape=len(self.blended))
        m.d.comb += self.blended.eq(total)
        return m


class Scaler(wiring.Component):
    """Makes a strip's pixels. Each source row is blended across, kept in a line buffer, and blended with the last.

    strip: what is being scaled.
    sources, words: from the row reader.
    pause: no pixel comes out `pause_latency` clocks after a clock on which this is high.
    pixels: the strip in raster order, at most one pixel a clock.
    """

    pause_latency = ColumnPicker.latency + 2 * Blend.latency

    def __init__(self, sizes: HaarSizes) -> None:
        self.columns = sizes.strip_columns
        super().__init__(
            {
                "strip": In(CURRENT_STRIP),
                "sources": In(stream.Signature(SOURCE_ROW)),
                "words": In(stream.Signature(16)),
                "pause": In(1),
                "pixels": Out(PIXELS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.picker = picker = ColumnPicker()
        m.submodules.across = across = Blend(8)
        m.submodules.line = line = Ram(len(across.blended), self.columns, name="haar scaler line")
        m.submodules.down = down = Blend(len(across.blended), plus=1 << WEIGHT_BITS - 1)
        wiring.connect(m, wiring.flipped(self.sources), picker.sources)
        wiring.connect(m, wiring.flipped(self.words), picker.words)
        m.d.comb += [picker.strip.eq(self.strip.record), picker.pause.eq(self.pause)]

        # These count clocks from the picker's output.
        line_read, line_write, last = across.latency - line.latency, across.latency, across.latency + down.latency
        picked, pixel = picker.neighbours.payload, self.pixels.payload
        valid = delay_line(m, "valid", picker.neighbours.valid, last - 1, reset=True)
        ends_row = delay_line(m, "ends_row", picked.ends_row, last)
        source_d1 = delay(m, "source", picked.source, enable=valid[0])
        source = [picked.source, *sparse_delay_line(m, "source_d1", source_d1, [*valid[1:], 0], picker.row_gap)]

        m.d.sync += self.pixels.valid.eq(valid[last - 1] & source[last - 1].lower)
        m.d.comb += [
            across.near.eq(picked.left),
            across.far.eq(picked.right),
            across.weight.eq(picked.weight),
            line.read[0].address.eq(self._column(m, "read_column", valid[line_read], ends_row[line_read])),
            line.write.address.eq(self._column(m, "write_column", valid[line_write], ends_row[line_write])),
            line.write.data.eq(across.blended),
            line.write.enable.eq(valid[line_write]),
            down.near.eq(line.read[0].data),
            down.far.eq(across.blended),
            down.weight.eq(source[across.latency].weight),
            pixel.value.eq(down.blended[2 * WEIGHT_BITS :]),
            pixel.column.eq(self._column(m, "pixel_column", self.pixels.valid, ends_row[last])),
            pixel.ends_row.eq(ends_row[last]),
            pixel.row.eq(source[last].row),
        ]
        return m

    def _column(self, m: Module, name: str, valid: Value, ends_row: Value) -> Signal:
        """The column of the pixel that `valid` marks. A counter at each depth is smaller than a delay line."""
        column = Signal(range(self.columns), name=name)
        with m.If(valid):
            m.d.sync += column.eq(Mux(ends_row, 0, column + 1))
        return column
