"""Scatters words into the scratch memory, one a clock, in the layout that the next instruction reads."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.engine.formats import instruction_record
from ffp.scratch import ScratchSizes
from hdl.network.loops import Level, nest
from hdl.pipeline import delayed, narrowed
from hdl.ports import layout_of

_DATA_DELAY = 3  # the scratch memory's own may differ, which costs a register on one side


class Writer(wiring.Component):
    """`restart` begins a walk at `start`. Each `advance` takes the `word` that comes four clocks later.

    While `prepare` is high it zeroes the instruction's region, if asked to, and then shows `cleared`.
    """

    def __init__(self, scratch: ScratchSizes) -> None:
        self.scratch = scratch
        super().__init__(
            {
                "instruction": In(layout_of(instruction_record(scratch))),
                "prepare": In(1),
                "cleared": Out(1),
                "start": In(scratch.index_bits),
                "restart": In(1),
                "advance": In(1),
                "word": In(16),
                "banks": Out(scratch.banks),
                "row": Out(scratch.row_bits),
                "data": Out(data.ArrayLayout(scratch.word_bits, scratch.banks)),
            }
        )

    def _clear(self, m: Module) -> tuple[Any, Any]:
        """Whether to zero a row on this clock, and which."""
        row, instruction = Signal(self.scratch.row_bits, reset_less=True), self.instruction
        following = delayed(m, row)
        reached = delayed(m, self.prepare & (row == instruction.end_row))
        m.d.comb += self.cleared.eq(reached | ~instruction.clear)
        with m.If(self.prepare):
            m.d.sync += row.eq(Mux(self.cleared, instruction.end_row, row + 1))
        if self.scratch.split:
            with m.Else():
                m.d.sync += row.eq(instruction.end_row[-1] << len(row) - 1)
        return delayed(m, self.prepare & ~self.cleared) & ~reached, following

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        scratch, instruction = self.scratch, self.instruction
        levels = [Level.of(instruction, name, phased=True) for name in ("write_column", "write_row")]
        walk = nest(m, levels, step=self.advance, restart=self.restart)
        ended, index = Signal(reset_less=True), Signal(scratch.index_bits, reset_less=True)
        m.d.sync += ended.eq(~self.restart & (ended | self.advance & walk.last))
        with m.If(self.restart | delayed(m, self.advance)):
            m.d.sync += index.eq(Mux(self.restart, self.start, index + walk.move))
        in_gap = delayed(m, walk.counters[0] < instruction.write_gap)
        writes = delayed(m, self.advance & ~ended, reset=True) & ~in_gap

        clears, cleared_row = self._clear(m)
        banks = narrowed(m, Mux(clears, -1, writes << index[: scratch.bank_bits]), scratch.banks)
        row = delayed(m, Mux(clears, cleared_row, index[scratch.bank_bits :]))
        word = delayed(m, Mux(delayed(m, clears, _DATA_DELAY), 0, self.word))
        late = scratch.write_data_delay - _DATA_DELAY
        word = delayed(m, word, max(late, 0))
        m.d.comb += [self.banks.eq(delayed(m, banks, max(-late, 0))), self.row.eq(delayed(m, row, max(-late, 0)))]
        m.d.comb += [self.data[bank].eq(word) for bank in range(scratch.banks)]
        return m
