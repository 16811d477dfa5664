"""Writes a strip's integral image into the scratch memory."""

from amaranth import Array, C, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar.sizes import HaarSizes
from ffp.scratch import ScratchSizes
from hdl.haar.layouts import CURRENT_STRIP, PIXELS
from hdl.pipeline import delay, delay_line, register
from hdl.ram import Ram

_INDEX_LATENCY = 2  # from a pixel to the scratch index of its word


def column_offset(layout: data.View, x: Value) -> Value:
    """Where column `x` lies in a row of the scratch memory.

    With windows two pixels apart the even columns come first, so that neighbouring windows lie in neighbouring banks.
    """
    return Mux(layout.double_step, (x >> 1) + Mux(x[0], layout.odd_columns, 0), x)


class IntegralWriter(wiring.Component):
    """Adds up the pixels above and to the left of each pixel, and writes that word into the scratch memory.

    The sums wrap and are never cleared, because what they start from cancels out of every rectangle. Each write takes
    a clock from the lanes, so up to `sizes.write_words` neighbouring words are gathered into one write.

    strip, pixels: from the scaler.
    write_notice: high `notice_clocks` before each write, so that the sequencer can leave that clock free.
    write: to the scratch memory. Its `data` follows its `banks` and `row` by `scratch.write_data_delay` clocks.
    """

    def __init__(self, sizes: HaarSizes, scratch: ScratchSizes, *, notice_clocks: int) -> None:
        self.sizes, self.scratch, self.notice_clocks = sizes, scratch, notice_clocks
        self.group_words = min(sizes.write_words, scratch.banks)
        # These count clocks from a pixel. Only its index tells whether a word is the last of its group.
        self._notice_clock = _INDEX_LATENCY + 1 if self.group_words > 1 else 0
        self._write_clock = self._notice_clock + notice_clocks
        self._data_clock = self._write_clock + scratch.write_data_delay
        words = data.ArrayLayout(scratch.word_bits, scratch.banks)
        write = wiring.Signature({"banks": Out(scratch.banks), "row": Out(scratch.row_bits), "data": Out(words)})
        super().__init__(
            {"strip": In(CURRENT_STRIP), "pixels": In(PIXELS), "write_notice": Out(1), "write": Out(write)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        scratch, place_bits = self.scratch, self.group_words.bit_length() - 1
        valid = delay_line(m, "valid", self.pixels.valid, self._data_clock, reset=True)
        ends_row = delay_line(m, "ends_row", self.pixels.payload.ends_row, _INDEX_LATENCY)
        index = self._index(m, valid[_INDEX_LATENCY - 1] & ends_row[_INDEX_LATENCY - 1])
        if place_bits:
            places, words = self._gather(m, valid, ends_row[_INDEX_LATENCY], index[:place_bits])
        else:
            places, words = C(1), self._word(m, valid, self._data_clock)
            m.d.comb += self.write_notice.eq(valid[0])

        # `places`, `index` and `writing` are all for the clock before the write.
        index = delay(m, "index", index, self._write_clock - 1 - _INDEX_LATENCY)
        writing = delay(m, "write_notice", self.write_notice, self.notice_clocks - 1, reset=True)
        groups = range(scratch.banks // self.group_words)
        chosen = (writing & (index[place_bits : scratch.bank_bits] == group) for group in groups)
        m.d.sync += self.write.banks.eq(Cat(Mux(this_group, places, 0) for this_group in chosen))
        m.d.comb += [
            self.write.row.eq(register(m, "row_to_write", index[scratch.bank_bits :])),
            self.write.data.eq(words.replicate(len(groups))),
        ]
        return m

    def _index(self, m: Module, next_row: Value) -> Signal:
        """Where a pixel's word goes. Takes _INDEX_LATENCY clocks."""
        strip = self.strip.record
        row_start = Signal(self.scratch.index_bits, reset_less=True)
        with m.If(self.strip.start):
            m.d.sync += row_start.eq(strip.first_index)
        with m.Elif(next_row):
            m.d.sync += row_start.eq(row_start + strip.pitch)
        across = register(m, "column_offset", column_offset(strip, self.pixels.payload.column))
        return register(m, "index", row_start + across, shape=len(row_start))

    def _word(self, m: Module, valid: list[Signal], clock: int) -> Signal:
        """A pixel's word, `clock` clocks after the pixel: the sum of its row so far plus the word above it."""
        bits, pixel = self.scratch.word_bits, self.pixels.payload
        m.submodules.line = line = Ram(bits, self.sizes.strip_columns, name="haar integral line")
        adding = clock - 1  # when the row's sum and the word above meet
        column, value = delay_line(m, "column", pixel.column, clock), delay(m, "value", pixel.value, adding - 1)
        row_sum = Signal(bits, reset_less=True)
        with m.If(valid[adding - 1]):
            m.d.sync += row_sum.eq(row_sum + value)
        word = register(m, "word", row_sum + line.read[0].data, shape=bits)
        m.d.comb += [
            line.read[0].address.eq(column[adding - line.latency]),
            line.write.address.eq(column[clock]),
            line.write.data.eq(word),
            line.write.enable.eq(valid[clock]),
        ]
        return word

    def _gather(self, m: Module, valid: list[Signal], ends_row: Value, place: Value) -> tuple[Signal, Signal]:
        """Collects words into groups, and drives `write_notice`. Gives a group's filled places, and its words.

        `ends_row` and the word's `place` in its group come with its index. With a step of 2, even and odd columns lie
        apart, so there is a group for each parity.
        """
        strip, column = self.strip.record, self.pixels.payload.column
        parity = delay_line(m, "parity", strip.double_step & column[0], self._data_clock - 1)
        last_but_one = register(m, "last_column_but_one", strip.last_column - 1)
        ends_other_parity = delay(m, "ends_other_parity", strip.double_step & (column == last_but_one), _INDEX_LATENCY)
        ends_group = place.all() | ends_row | ends_other_parity
        filled = Array(Signal(self.group_words, name=f"filled_places_{number}") for number in range(2))
        places = (filled[parity[_INDEX_LATENCY]] | 1 << place)[: self.group_words]
        with m.If(valid[_INDEX_LATENCY]):
            m.d.sync += filled[parity[_INDEX_LATENCY]].eq(Mux(ends_group, 0, places))
        m.d.sync += self.write_notice.eq(valid[_INDEX_LATENCY] & ends_group)

        storing = self._data_clock - 2  # one clock into its group's register, and one into `gathered_words`
        word, late_place = self._word(m, valid, storing), delay(m, "place", place, storing - _INDEX_LATENCY)
        group_bits = self.group_words * len(word)
        groups = Array(Signal(group_bits, name=f"group_{number}", reset_less=True) for number in range(2))
        with m.If(valid[storing]):
            m.d.sync += groups[parity[storing]].word_select(late_place, len(word)).eq(word)
        return (
            delay(m, "places", places, self._write_clock - 1 - _INDEX_LATENCY),
            register(m, "gathered_words", groups[parity[storing + 1]]),
        )
