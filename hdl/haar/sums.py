"""Running sums of the pixels in a window and of their squares, from which its brightness norm is made.

The running sums are the squared-integral image with the window's four corners already taken, so only one row of it
is kept: a whole tile of it would need more block RAM than the integral image does.
"""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar.sizes import HaarSizes
from hdl.haar.layouts import CURRENT_STRIP, JOB, PIXELS
from hdl.pipeline import delay, delay_line, register
from hdl.ram import Ram

# Clocks from a pixel to each value that is made from it.
_RAM_LATENCY = 2
_LEAVING = _RAM_LATENCY + 1  # the pixel that leaves its column's sums as it enters them
_CHANGES = _LEAVING + 2  # what the two add to those sums; the sums as they were arrive from RAM with it
_READING = _CHANGES - _RAM_LATENCY  # the addresses of those reads
_STEPS = _CHANGES + 1  # the new column sums, and what the column adds to the window's sums

_FIELDS = ("values", "squares")


def _sums(pixels: int) -> data.StructLayout:
    return data.StructLayout({"values": range(255 * pixels + 1), "squares": range(255**2 * pixels + 1)})


class WindowSums(wiring.Component):
    """Sums the inner window, which is the window inset by one pixel: first down each column, then along the row.

    job, strip: what is being scanned.
    pixels: from the scaler.
    sums: `latency` clocks after a pixel, over the inner window that ends just above it and to its left.
    complete: on that clock, whether the pixel is the bottom right corner of a window that is to be scanned.
    """

    latency = _STEPS + 1

    def __init__(self, sizes: HaarSizes) -> None:
        self.sizes = sizes
        inputs = {"job": In(JOB), "strip": In(CURRENT_STRIP), "pixels": In(PIXELS)}
        super().__init__({**inputs, "sums": Out(_sums(sizes.window_area)), "complete": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pixel = self.pixels.payload
        valid = delay_line(m, "valid", self.pixels.valid, _STEPS, reset=True)
        row, column = delay_line(m, "row", pixel.row, _STEPS), delay_line(m, "column", pixel.column, _STEPS)
        column_sums = self._sum_down(m, valid, row, column)

        # The column that leaves the window as this one enters. It is negative until a whole window has entered.
        behind = register(m, "column_behind", column[_READING - 1] - self.job.inner_width)
        self._sum_across(m, valid, column, column_sums, behind)
        wide_enough = delay(m, "wide_enough", behind >= 2, _STEPS - _READING)
        skipped = delay(m, "skipped", self.strip.record.double_step & behind[0], _STEPS - _READING)
        m.d.sync += self.complete.eq(valid[_STEPS] & row[_STEPS].windows & wide_enough & ~skipped)
        return m

    def _leaving_pixel(self, m: Module, row: list[data.View]) -> Signal:
        """The pixel an inner window's height above this one, or 0 in the strip's first rows."""
        history = Ram(8, self.sizes.history_pixels, name="haar pixel history", latency=_RAM_LATENCY)
        m.submodules.history = history
        newest, oldest = history.write.address, history.read[0].address
        m.d.comb += [history.write.data.eq(self.pixels.payload.value), history.write.enable.eq(self.pixels.valid)]
        with m.If(self.strip.start):
            m.d.sync += [newest.eq(self.strip.record.history), oldest.eq(0)]
        with m.Elif(self.pixels.valid):
            m.d.sync += [newest.eq(newest + 1), oldest.eq(oldest + 1)]
        return register(m, "leaving_pixel", Mux(row[_RAM_LATENCY].sliding, history.read[0].data, 0))

    def _sum_down(self, m: Module, valid: list[Signal], row: list[data.View], column: list[Signal]) -> data.View:
        """Updates the sums of the pixel's column. Gives them as they were before this row, at the clock _CHANGES."""
        entering, leaving = delay(m, "pixel", self.pixels.payload.value, _LEAVING), self._leaving_pixel(m, row)
        # The difference of two squares takes one multiplier.
        change = register(m, "change", entering - leaving, shape=signed(9))
        square_change = register(m, "square_change", change * register(m, "both_pixels", entering + leaving))
        m.submodules.last_row = last_row = self._column_sums_ram()
        column_sums = last_row.read[0].data
        new_column_sums = Signal.like(column_sums, reset_less=True)
        for field, added in zip(_FIELDS, (delay(m, "change", change), square_change), strict=True):
            m.d.sync += new_column_sums[field].eq(Mux(row[_CHANGES].first, added, column_sums[field] + added))
        m.d.comb += [
            last_row.read[0].address.eq(column[_READING]),
            last_row.write.address.eq(column[_STEPS]),
            last_row.write.data.eq(new_column_sums),
            last_row.write.enable.eq(valid[_STEPS]),
        ]
        return column_sums

    def _sum_across(
        self, m: Module, valid: list[Signal], column: list[Signal], column_sums: data.View, behind: Signal
    ) -> None:
        """Adds this column's sums to the window's, and subtracts those of the column `behind`."""
        m.submodules.this_row = this_row = self._column_sums_ram()
        m.d.comb += [
            this_row.write.address.eq(column[_CHANGES]),
            this_row.write.data.eq(column_sums),
            this_row.write.enable.eq(valid[_CHANGES]),
            this_row.read[0].address.eq(behind),
        ]
        column_leaves = delay(m, "column_leaves", ~behind[-1], _RAM_LATENCY)
        ends_row = delay(m, "ends_row", self.pixels.payload.ends_row, _STEPS)
        totals = Signal.like(self.sums, reset_less=True)
        for field in _FIELDS:
            entering, leaving = column_sums[field], this_row.read[0].data[field]
            step = register(m, f"step_of_{field}", Mux(column_leaves, entering - leaving, entering))
            with m.If(valid[_STEPS]):
                m.d.sync += totals[field].eq(Mux(ends_row, 0, totals[field] + step))
        m.d.comb += self.sums.eq(delay(m, "totals", totals))

    def _column_sums_ram(self) -> Ram:
        shape = _sums(self.sizes.window_rows)
        return Ram(shape, self.sizes.strip_columns, name="haar column sums", latency=_RAM_LATENCY)
