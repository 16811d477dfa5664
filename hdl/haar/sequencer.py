"""Turns the cascade's entries into one pair of corner reads a clock, for every lane at once."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar import program
from ffp.haar.sizes import HaarSizes
from ffp.scratch import ScratchSizes
from hdl.haar.integral import column_offset
from hdl.haar.layouts import BATCH_CONTROL, ENTRY, OPERATION, STRIP_LAYOUT
from hdl.pipeline import register
from hdl.ports import layout_of

_TERM = layout_of(program.TERM)
_CORNER = data.StructLayout({"x": _TERM["x0"].shape, "y": _TERM["y0"].shape})
_PAIR = data.StructLayout({"added": _CORNER, "subtracted": _CORNER, "weight": 2})


def _pair_of(m: Module, term: data.View, number: int) -> data.View:
    """A term's first or second pair of corners, as `program.TERM` defines them."""
    own, other = number, 1 - number
    pair = Signal(_PAIR, name=f"term_pair_{number}")
    m.d.comb += [
        pair.added.x.eq(term[f"x{own}"]),
        pair.added.y.eq(term[f"y{own}"]),
        pair.subtracted.x.eq(Mux(term.vertical, term[f"x{own}"], term[f"x{other}"])),
        pair.subtracted.y.eq(Mux(term.vertical, term[f"y{other}"], term[f"y{own}"])),
        pair.weight.eq(term[f"weight{own}"]),
    ]
    return pair


class Sequencer(wiring.Component):
    """Runs the current stage once for each batch that is launched.

    A term's first pair of corners is issued on the clock that takes its entry, and its second pair on the next. A
    stump's last term always has two pairs, and the vote's entry is taken beside the second, so it costs no clock.

    batch: a request is served once the stage before it has been issued whole.
    entries: the current stage, over and over.
    layout: of the strip that the lanes are on.
    stall: nothing is issued on this clock, which leaves the scratch memory free `latency` clocks later.
    operation: to the lanes, one clock after the issue.
    offsets: of the two corners from a window's origin, to the scratch memory, `offset_latency` clocks after that.
    issuing, mid_stage: a pair is issued on this clock; a stage is partly issued. Benchmarks count these.
    """

    offset_latency = 2
    latency = 1 + offset_latency

    def __init__(self, sizes: HaarSizes, scratch: ScratchSizes) -> None:
        self.trees = sizes.trees
        super().__init__(
            {
                "batch": In(BATCH_CONTROL),
                "entries": In(stream.Signature(ENTRY)),
                "layout": In(STRIP_LAYOUT),
                "stall": In(1),
                "operation": Out(OPERATION),
                "offsets": Out(scratch.index_bits).array(2),
                "issuing": Out(1),
                "mid_stage": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        entry, operation, issuing = self.entries.payload, self.operation, self.issuing
        term = _TERM(entry.word)
        between_stages = Signal(init=1)
        at_stump_start = Signal(init=1)
        at_second_pair = Signal()
        at_last_term = register(m, "at_last_term", term.last & ~at_stump_start, enable=~at_second_pair, reset=True)
        at_vote = at_second_pair & at_last_term

        may_issue = ~self.stall & (~between_stages | self.batch.launch)
        taking = self.entries.valid & self.entries.ready
        m.d.comb += [
            self.entries.ready.eq(may_issue & (~at_second_pair | at_last_term)),
            issuing.eq(taking | (~self.stall & at_second_pair & ~at_last_term)),
            self.mid_stage.eq(~between_stages),
            self.batch.swapped.eq(operation.swap),
        ]
        with m.If(between_stages):  # a wrong cascade may end a stage within a stump
            m.d.sync += at_stump_start.eq(1)
        with m.If(issuing):
            has_second_pair = term.weight1.any() & ~entry.ends_stage
            m.d.sync += [at_second_pair.eq(~at_second_pair & has_second_pair), at_stump_start.eq(at_vote)]
        with m.If(taking):
            m.d.sync += between_stages.eq(entry.ends_stage)

        second_pair = register(m, "second_pair", _pair_of(m, term, 1), enable=~at_second_pair)
        pair = register(m, "pair", Mux(at_second_pair, second_pair, _pair_of(m, term, 0)), shape=_PAIR)
        gates = register(m, "gates", term.last, enable=at_stump_start) if self.trees else 0
        m.d.sync += [
            operation.opens_stump.eq(issuing & at_stump_start),
            operation.closes_stump.eq(taking & at_second_pair),
            operation.swap.eq(between_stages & (taking | (self.batch.retire & ~operation.swap))),
        ]
        m.d.comb += [
            operation.weight.eq(Mux(register(m, "issued", issuing, reset=True), pair.weight, 0)),
            operation.vote.eq(register(m, "vote", Cat(entry.word, gates), enable=at_vote)),
            self.offsets[0].eq(self._offset(m, "added", pair.added)),
            self.offsets[1].eq(self._offset(m, "subtracted", pair.subtracted)),
        ]
        return m

    def _offset(self, m: Module, name: str, corner: data.View) -> Value:
        """Takes `offset_latency` clocks."""
        down = register(m, f"{name}_row_offset", corner.y * self.layout.pitch)
        across = register(m, f"{name}_column_offset", column_offset(self.layout, corner.x))
        return register(m, f"{name}_offset", down + across, shape=len(self.offsets[0]))
