"""Writes a strip's integral image into the scratch memory."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.haar.sizes import HaarSizes
from ffp.scratch import ScratchSizes
from hdl.haar.layouts import PIXELS, STRIP
from hdl.haar.scaler import column_counter
from hdl.pipeline import delayed, narrowed, timeline
from hdl.ram import Ram
from hdl.scratch import write_data_delay

WRITE_NOTICE = 3  # clocks from a pixel to its write


def column_offset(strip: Any, x: Any) -> Any:
    """Where column `x` lies in a row of the scratch memory."""
    return Mux(strip.double_step, (x >> 1) + Mux(x[0], strip.odd_columns, 0), x)


class IntegralWriter(wiring.Component):
    """The sums wrap and are never cleared: what they start from cancels out of every rectangle."""

    def __init__(self, sizes: HaarSizes, scratch: ScratchSizes) -> None:
        self.sizes, self.scratch = sizes, scratch
        super().__init__(
            {
                "strip": In(STRIP),
                "start": In(1),
                "pixels": In(PIXELS),
                "write_banks": Out(scratch.banks),
                "write_row": Out(scratch.row_bits),
                "word": Out(scratch.word_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        scratch, columns = self.scratch, self.sizes.strip_columns
        due = WRITE_NOTICE + write_data_delay(scratch)
        valid = timeline(m, self.pixels.valid, due, reset=True)
        ends_row = timeline(m, self.pixels.payload.ends_row, due)

        def column_at(clock: int) -> Signal:
            return column_counter(m, valid[clock], ends_row[clock], columns)

        row_start = Signal(scratch.index_bits, reset_less=True)
        with m.If(self.start):
            m.d.sync += row_start.eq(0)
        with m.Elif(valid[1] & ends_row[1]):
            m.d.sync += row_start.eq(row_start + self.strip.pitch)
        index = narrowed(m, row_start + delayed(m, column_offset(self.strip, column_at(0))), scratch.index_bits)
        m.d.sync += self.write_banks.eq(valid[2] << index[: scratch.bank_bits])
        m.d.comb += self.write_row.eq(delayed(m, index[scratch.bank_bits :]))

        m.submodules.above = above = Ram(scratch.word_bits, columns, name="haar integral line")
        row_sum = Signal(scratch.word_bits, reset_less=True)
        value = delayed(m, self.pixels.payload.value, due - 2)
        with m.If(valid[due - 2]):
            m.d.sync += row_sum.eq(row_sum + value)
        m.d.comb += [
            above.read[0].address.eq(column_at(due - 3)),
            self.word.eq(delayed(m, row_sum + above.read[0].data)),
            above.write.address.eq(column_at(due)),
            above.write.data.eq(self.word),
            above.write.enable.eq(valid[due]),
        ]
        return m
