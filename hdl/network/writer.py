"""Scatters words into the scratch memory, one or two a clock, in the layout that the next instruction reads."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.engine import timing
from ffp.engine.formats import HALF_SLOT_BITS
from ffp.engine.sizes import NetworkSizes
from ffp.scratch import ScratchSizes
from hdl.network.loops import Level, nest
from hdl.network.ports import WORD_WALK, WRITER_CONTROL, instruction_layout
from hdl.pipeline import delay, register

_INDEX_LATENCY = 1  # from an advance to its index


class Writer(wiring.Component):
    """Walks the instruction's write loops, and stores a word at each place. Before that it can zero their region.

    Words are dropped if they fall in the gap at the end of a row, or come after the loops have ended.

    Ports:
        control: see `WRITER_CONTROL`.
        instruction: steady from `control.prepare` on.
        start: the index of a walk's first word, read with `walk.restart`.
        walk: `restart` comes at least a clock before the first `advance`. Each `advance` takes the `word` that comes
            `word_delay` clocks later, so that the wide word needs no delay line while its address is worked out.
        banks, row: the scratch memory's write, `latency` clocks after the `advance`.
        data: follows them by the scratch memory's `write_data_delay`.
        stores, offset: in place of those, if the instruction stores. A clock after an `advance`, they
            say whether its word is to be kept, and where among the maps.
    """

    word_delay = timing.WRITER_WORD_DELAY

    def __init__(self, sizes: NetworkSizes, scratch: ScratchSizes) -> None:
        self.sizes, self.scratch = sizes, scratch
        index_bits = HALF_SLOT_BITS if sizes.streams else scratch.index_bits
        # The word passes one register here. If the memory wants it sooner than that, the address waits instead.
        self.data_latency = max(self.word_delay + 1, timing.WRITER_LATENCY + scratch.write_data_delay)
        self.latency = self.data_latency - scratch.write_data_delay
        super().__init__(
            {
                "control": In(WRITER_CONTROL),
                "instruction": In(instruction_layout(scratch)),
                "start": In(index_bits),
                "walk": In(WORD_WALK),
                "banks": Out(scratch.banks),
                "row": Out(scratch.row_bits),
                "data": Out(data.ArrayLayout(scratch.word_bits, scratch.banks)),
                "stores": Out(1),
                "offset": Out(index_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        scratch, instruction, restart, advance = self.scratch, self.instruction, self.walk.restart, self.walk.advance
        levels = [Level.of(instruction, name, phased=True) for name in ("write_column", "write_row")]
        places = nest(m, "index", levels, step=advance, restart=restart)
        walk_ended = Signal(reset_less=True)
        m.d.sync += walk_ended.eq(~restart & (walk_ended | advance & places.last))

        # One clock after the advance: its index, and whether to write there.
        index = Signal(len(self.start), reset_less=True)
        with m.If(restart | delay(m, "advance", advance, _INDEX_LATENCY)):
            m.d.sync += index.eq(Mux(restart, self.start, index + places.move.as_signed()))
        columns_left = places.counters[0]
        in_gap = register(m, "in_gap", columns_left < instruction.write_gap)
        writes = register(m, "in_walk", advance & ~walk_ended, reset=True) & ~in_gap
        if self.sizes.streams:
            m.d.comb += [self.stores.eq(writes & instruction.stores), self.offset.eq(index)]
            writes &= ~instruction.stores
        clears, row_to_clear = self._clear(m)

        # Two clocks after it: the banks and the row.
        bank = writes << index[: scratch.bank_bits]
        if self.sizes.streams:
            has_second_word = register(m, "has_second_word", columns_left >= instruction.second_gap)
            pair = writes.replicate(2) & Mux(instruction.doubles, Cat(1, has_second_word), 1 << index[0])
            bank = Cat(Mux(index[1 : scratch.bank_bits] == number, pair, 0) for number in range(scratch.banks // 2))
        banks = register(m, "write_banks", Mux(clears, -1, bank), shape=scratch.banks)
        row = register(m, "write_row", Mux(clears, row_to_clear, index[scratch.bank_bits : scratch.index_bits]))
        address_wait = self.latency - timing.WRITER_LATENCY
        m.d.comb += self.banks.eq(delay(m, "write_banks", banks, address_wait))
        m.d.comb += self.row.eq(delay(m, "write_row", row, address_wait))

        zeroes = delay(m, "clears", clears, self.word_delay - _INDEX_LATENCY)
        words = {"write_word": self.walk.word}
        if self.sizes.streams:
            words["odd_write_word"] = Mux(instruction.doubles, self.walk.second_word, self.walk.word)
        for first_bank, (name, word) in enumerate(words.items()):
            word = delay(m, name, register(m, name, Mux(zeroes, 0, word)), self.data_latency - self.word_delay - 1)
            m.d.comb += [self.data[bank].eq(word) for bank in range(first_bank, scratch.banks, len(words))]
        return m

    def _clear(self, m: Module) -> tuple[Value, Signal]:
        """Whether to zero a row on this clock, and which.

        Regions follow one another through the memory, so each is zeroed from where the one before it ended.
        """
        instruction, prepare, cleared = self.instruction, self.control.prepare, self.control.cleared
        clear_row = Signal(self.scratch.row_bits, reset_less=True)
        row_to_clear = delay(m, "clear_row", clear_row)
        reached_end = register(m, "reached_end", prepare & (clear_row == instruction.end_row))
        m.d.comb += cleared.eq(reached_end | ~instruction.clear)
        with m.If(prepare):
            m.d.sync += clear_row.eq(Mux(cleared, instruction.end_row, clear_row + 1))
        if self.scratch.split:  # there, a region starts with its half of the memory
            with m.Else():
                m.d.sync += clear_row.eq(instruction.end_row[-1] << len(clear_row) - 1)
        return register(m, "clearing", prepare & ~cleared) & ~reached_end, row_to_clear
