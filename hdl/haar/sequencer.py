"""Turns the cascade's entries into one pair of corner reads a clock, for every lane at once."""

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar import program
from ffp.haar.program import GRID_LINES, PATTERNS, Fold
from ffp.haar.sizes import HaarSizes
from ffp.scratch import ScratchSizes
from hdl.haar.integral import column_offset, row_start
from hdl.haar.layouts import BATCH_CONTROL, ENTRY, OPERATION, STRIP_LAYOUT
from hdl.pipeline import register
from hdl.ports import layout_of

_TERM = layout_of(program.TERM)
_STEP = data.StructLayout(
    {
        "column": range(GRID_LINES),
        "added_row": range(GRID_LINES),
        "subtracted_row": range(GRID_LINES),
        "fold": Fold,
        "ends_term": 1,
        "takes_vote": 1,  # the next step closes the stump
    }
)
_MOST_STEPS = max(map(len, PATTERNS))


def _look_up_step(m: Module, pattern: Value, number: Value) -> data.View:
    """`program.PATTERNS` as a ROM in logic. A pattern that is not there, as in a wrong cascade, ends at once."""
    step = Signal(_STEP, name="next_step")
    with m.Switch(Cat(number, pattern)):
        for pattern_number, steps in enumerate(PATTERNS):
            for place, (this, following) in enumerate(zip(steps, [*steps[1:], None], strict=True)):
                takes_vote = following is not None and following.fold == Fold.CLOSE
                fields = {**this._asdict(), "ends_term": following is None, "takes_vote": takes_vote}
                with m.Case(pattern_number << len(number) | place):
                    m.d.comb += step.eq(_STEP.const(fields))
        with m.Default():
            m.d.comb += step.ends_term.eq(1)
    return step


def _grid_lines(m: Module, name: str, second: Value, spacing: Value, loading: Value) -> Array:
    """Registers for a term's columns or rows. The term gives the second, so that each takes one adder."""
    places = (second - spacing, second, second + spacing, second + (spacing << 1))
    return Array(register(m, f"{name}_{n}", place, shape=len(second), enable=loading) for n, place in enumerate(places))


class Sequencer(wiring.Component):
    """Runs the current stage once for each batch that is launched.

    It holds one term and issues one of its steps on each clock. The next term is loaded with the last step, and a
    stump's vote is taken with its last step but one, so neither costs a clock.

    batch: a request is served once the stage before it has been issued whole.
    entries: the current stage, over and over. The first term is taken before its launch.
    flush: drops that term, when the stage changes.
    layout: of the strip that the lanes are on.
    stall: nothing is issued on this clock, which leaves the scratch memory free `latency` clocks later.
    operation: to the lanes, one clock after the issue. Its vote comes straight from `entries`.
    added_offset, subtracted_offset: of the two corners from a window's origin, `offset_latency` clocks after that.
    issuing, mid_stage: a step is issued on this clock; a stage is partly issued. Benchmarks count these.
    """

    offset_latency = 2
    latency = 1 + offset_latency

    def __init__(self, sizes: HaarSizes, scratch: ScratchSizes) -> None:
        self.trees, self.scratch = sizes.trees, scratch
        super().__init__(
            {
                "batch": In(BATCH_CONTROL),
                "entries": In(stream.Signature(ENTRY)),
                "flush": In(1),
                "layout": In(STRIP_LAYOUT),
                "stall": In(1),
                "operation": Out(OPERATION),
                "added_offset": Out(scratch.index_bits),
                "subtracted_offset": Out(scratch.index_bits),
                "issuing": Out(1),
                "mid_stage": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        entry, operation, issuing = self.entries.payload, self.operation, self.issuing
        step = Signal(_STEP, reset_less=True)
        has_term = Signal()
        wants_term = ~has_term | step.ends_term

        may_issue = has_term & ~self.stall & (self.mid_stage | self.batch.launch)
        moving = issuing | ~has_term
        m.d.comb += [
            issuing.eq(may_issue & (~step.takes_vote | self.entries.valid)),
            self.entries.ready.eq(~has_term | (may_issue & (step.ends_term | step.takes_vote))),
        ]
        with m.If(self.flush):
            m.d.sync += has_term.eq(0)
        with m.Elif(self.entries.ready & wants_term):
            m.d.sync += has_term.eq(self.entries.valid)
        # A stage's last entry is a vote, but in a wrong cascade it may be a term.
        ends_stage = Signal(reset_less=True)
        with m.If(self.entries.valid & self.entries.ready):
            m.d.sync += ends_stage.eq(entry.ends_stage | (ends_stage & ~wants_term))
        with m.If(issuing):
            m.d.sync += self.mid_stage.eq(~(step.ends_term & ends_stage))

        term = _TERM(entry.word[: _TERM.size])
        loading = ~has_term | (may_issue & step.ends_term)
        self._follow_pattern(m, step, term.pattern, wants_term, moving)
        self._address_corners(m, step, term, loading)
        swapping = ~self.mid_stage & (issuing | (self.batch.retire & ~operation.swap))
        gates = register(m, "gates", term.gates, enable=loading) if self.trees else 0
        m.d.comb += [
            operation.issued.eq(register(m, "issued", issuing, reset=True)),
            operation.fold.eq(register(m, "issued_fold", Mux(issuing, step.fold, Fold.NONE), reset=True)),
            operation.swap.eq(register(m, "swap", swapping, reset=True)),
            operation.has_vote.eq(has_term & step.takes_vote),
            operation.vote.eq(Cat(entry.word, gates)),
            self.batch.swapped.eq(operation.swap),
        ]
        return m

    def _follow_pattern(self, m: Module, step: data.View, new_pattern: Value, wants_term: Value, moving: Value) -> None:
        """When `moving`, `step` becomes the next step of its pattern, or the first of `new_pattern`."""
        pattern = Signal.like(new_pattern, reset_less=True)
        next_number = Signal(range(_MOST_STEPS + 1), reset_less=True)
        pattern_to_read, number_to_read = Mux(wants_term, new_pattern, pattern), Mux(wants_term, 0, next_number)
        next_step = _look_up_step(m, pattern_to_read, number_to_read)
        with m.If(moving):
            m.d.sync += [step.eq(next_step), pattern.eq(pattern_to_read), next_number.eq(number_to_read + 1)]

    def _address_corners(self, m: Module, step: data.View, term: data.View, loading: Value) -> None:
        """Takes `latency` clocks: one to choose the grid's lines, one to multiply, and one to add."""
        columns = _grid_lines(m, "grid_column", term.x, term.dx, loading)
        rows = _grid_lines(m, "grid_row", term.y, term.dy, loading)
        across = register(m, "column_offset", column_offset(self.layout, register(m, "x", columns[step.column])))
        for name, row, port in (
            ("added", step.added_row, self.added_offset),
            ("subtracted", step.subtracted_row, self.subtracted_offset),
        ):
            down = register(m, f"{name}_row_offset", register(m, f"{name}_y", rows[row]) * self.layout.pitch)
            m.d.comb += port.eq(register(m, f"{name}_index", row_start(self.scratch, down) + across, shape=len(port)))
