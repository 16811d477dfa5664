"""Writes a strip's integral image into the scratch memory."""

from amaranth import C, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar.sizes import HaarSizes, gathered_words
from ffp.scratch import ScratchSizes
from hdl.haar.layouts import CURRENT_STRIP, PIXELS
from hdl.pipeline import delay, delay_line, register
from hdl.ram import Ram

_NOTICE_LATENCY = 1  # from a pixel to the notice of its write
_INDEX_LATENCY = 2  # from a pixel's column to the scratch index of its word


def column_offset(layout: data.View, x: Value) -> Value:
    """Where column `x` lies in a row of the scratch memory.

    With windows two pixels apart the even columns come first, so that neighbouring windows lie in neighbouring banks.
    """
    return Mux(layout.double_step, (x >> 1) + Mux(x[0], layout.odd_columns, 0), x)


def row_start(scratch: ScratchSizes, index: Value) -> Value:
    """Where a row lies, from the pitches before it: on a multiple of `pair_stride`, as `plan` lays the rows out."""
    low_bits = scratch.pair_stride.bit_length() - 1
    return Cat(C(0, low_bits), index[low_bits:])


class IntegralWriter(wiring.Component):
    """Adds up the pixels above and to the left of each pixel, and writes that word into the scratch memory.

    The sums wrap and are never cleared, because what they start from cancels out of every rectangle.

    Each write takes a clock from the lanes, so a group of neighbouring words is gathered in the banks' write buffers
    and written at once. With a step of 2 the even and the odd columns lie apart, and each gather half a group. A group
    that a row does not fill spills into that row's padding.

    A window is queued `window_clocks` after its last pixel, whose word may then still wait for the rest of its group:
    at a large scale, or when the memory is slow. The lanes are stalled until that group has been written.

    strip, pixels: from the scaler.
    paused: the scaler awaits the lanes, which must go on. An open group's windows are then far back in the queue.
    stall: for the sequencer. It is high `notice_clocks` before each write, and while a group is overdue.
    write: to the scratch memory's `write_banks`, `write_row`, `load_banks` and `write_data`.
    """

    def __init__(self, sizes: HaarSizes, scratch: ScratchSizes, *, notice_clocks: int, window_clocks: int) -> None:
        self.sizes, self.scratch, self.notice_clocks, self.window_clocks = sizes, scratch, notice_clocks, window_clocks
        self.group_words = gathered_words(sizes, scratch)
        # These count clocks from a pixel.
        self._write_clock = _NOTICE_LATENCY + notice_clocks
        self._data_clock = self._write_clock + scratch.write_data_delay
        write = wiring.Signature(
            {
                "banks": Out(scratch.banks),
                "row": Out(scratch.row_bits),
                "load": Out(scratch.banks),
                "data": Out(data.ArrayLayout(scratch.word_bits, scratch.banks)),
            }
        )
        super().__init__(
            {"strip": In(CURRENT_STRIP), "pixels": In(PIXELS), "paused": In(1), "stall": Out(1), "write": Out(write)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        scratch, pixel, place_bits = self.scratch, self.pixels.payload, self.group_words.bit_length() - 1
        valid = delay_line(m, "valid", self.pixels.valid, self._data_clock, reset=True)
        column = delay_line(m, "column", pixel.column, self._data_clock)
        will_write = self.pixels.valid & self._ends_group(m, place_bits)
        m.d.sync += self.stall.eq(will_write | self._is_overdue(m, place_bits))

        # `index`, `writing` and `halved` are for the clock before the write.
        starting = self._write_clock - 1 - _INDEX_LATENCY
        index = self._index(m, column[starting], delay(m, "ends_row", valid[0] & pixel.ends_row, starting + 1))
        writing = delay(m, "write_notice", will_write, self.notice_clocks, reset=True)
        halved = self.strip.record.double_step
        for bank in range(scratch.banks):
            same_group = index[place_bits : scratch.bank_bits] == bank >> place_bits
            other_half = halved & (index[place_bits - 1] != bank >> place_bits - 1 & 1) if place_bits else C(0)
            m.d.sync += self.write.banks[bank].eq(writing & same_group & ~other_half)

        place = delay(m, "place", index[:place_bits], self._data_clock - self._write_clock)
        loads = register(m, "loads", (valid[self._data_clock - 1] << place)[: self.group_words])
        m.d.comb += [
            self.write.row.eq(register(m, "row_to_write", index[scratch.bank_bits :])),
            self.write.load.eq(loads.replicate(scratch.banks // self.group_words)),
            self.write.data.eq(self._word(m, valid, column).replicate(scratch.banks)),
        ]
        return m

    def _ends_group(self, m: Module, place_bits: int) -> Value:
        """Whether the pixel's word is the last of its group, or of its half."""
        strip, pixel = self.strip.record, self.pixels.payload
        if not place_bits:
            return C(1)
        last_but_one = register(m, "last_column_but_one", strip.last_column - 1, shape=len(pixel.column))
        fills_group = pixel.column[1:place_bits].all() & (pixel.column[0] | strip.double_step)
        return fills_group | pixel.ends_row | (strip.double_step & (pixel.column == last_but_one))

    def _is_overdue(self, m: Module, place_bits: int) -> Value:
        """Whether a group, of both halves, has been open for so long that the lanes could reach its first window."""
        if not place_bits:
            return C(0)
        pixel = self.pixels.payload
        closes = pixel.column[:place_bits].all() | pixel.ends_row
        is_open = register(m, "group_open", ~closes, enable=self.pixels.valid, reset=True)
        clocks_left = Signal(range(-1, self.window_clocks))
        m.d.sync += clocks_left.eq(Mux(is_open, clocks_left - ~clocks_left[-1], self.window_clocks - 1))
        return clocks_left[-1] & ~self.paused

    def _index(self, m: Module, column: Value, next_row: Value) -> Signal:
        """Where the word of `column` goes, _INDEX_LATENCY clocks later. `next_row` comes a clock after a row's last."""
        strip = self.strip.record
        pitches = Signal(self.scratch.index_bits, reset_less=True)
        with m.If(self.strip.start):
            m.d.sync += pitches.eq(strip.first_index)
        with m.Elif(next_row):
            m.d.sync += pitches.eq(pitches + strip.pitch)
        across = register(m, "column_offset", column_offset(strip, column))
        return register(m, "index", row_start(self.scratch, pitches) + across, shape=len(pitches))

    def _word(self, m: Module, valid: list[Signal], column: list[Signal]) -> Signal:
        """A pixel's word, at the clock `_data_clock`: the sum of its row so far plus the word above it."""
        bits, adding = self.scratch.word_bits, self._data_clock - 1
        m.submodules.line = line = Ram(bits, self.sizes.strip_columns, name="haar integral line")
        value = delay(m, "value", self.pixels.payload.value, adding - 1)
        row_sum = Signal(bits, reset_less=True)
        with m.If(valid[adding - 1]):
            m.d.sync += row_sum.eq(row_sum + value)
        word = register(m, "word", row_sum + line.read[0].data, shape=bits)
        m.d.comb += [
            line.read[0].address.eq(column[adding - line.latency]),
            line.write.address.eq(column[self._data_clock]),
            line.write.data.eq(word),
            line.write.enable.eq(valid[self._data_clock]),
        ]
        return word
