"""Picks, from a row of the frame, the two pixels that each column of a strip is interpolated from."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar.levels import POSITION_FRACTION_BITS, WEIGHT_BITS
from ffp.haar.plan import PHASE_BITS
from hdl.haar.layouts import STRIP
from hdl.haar.rows import SOURCE_ROW
from hdl.pipeline import delay, register

_NEIGHBOURS = data.StructLayout({"left": 8, "right": 8, "weight": WEIGHT_BITS, "ends_row": 1, "source": SOURCE_ROW})


class ColumnPicker(wiring.Component):
    """Walks along each source row, taking at most one word and picking at most one column on each clock.

    strip: the current strip's record.
    sources, words: from the row reader.
    pause: nothing is picked on this clock.
    neighbours: for each column, the pixels on either side of it and the weight of the right one, `latency` clocks after
        its pick. A row's first column comes at least `row_gap` clocks after the last of the row before.
    """

    latency = 2
    row_gap = 3

    def __init__(self) -> None:
        super().__init__(
            {
                "strip": In(STRIP),
                "sources": In(stream.Signature(SOURCE_ROW)),
                "words": In(stream.Signature(16)),
                "pause": In(1),
                "neighbours": Out(stream.Signature(_NEIGHBOURS, always_ready=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        walking = Signal()  # the row has columns left
        draining = Signal()  # it has none, but may have words left
        none_due = Signal()  # the next column's pixels have been taken
        one_due = Signal()  # they come with the next word
        beginning = self.sources.valid & self.sources.ready
        out_of_words = self._count_words(m, beginning)

        # A row takes exactly its own words, whatever its steps say, so that a wrong plan cannot hang the core.
        available, running = self.words.valid | out_of_words, walking & ~self.pause
        taking, picking = running & ~none_due & available, running & (none_due | (one_due & available))
        m.d.comb += [
            self.words.ready.eq(~out_of_words & (draining | (running & ~none_due))),
            self.sources.ready.eq(~walking & ~draining),
        ]
        at_last_column = self._count_columns(m, beginning, picking)
        with m.If(picking & at_last_column):
            m.d.sync += [walking.eq(0), draining.eq(1)]
        with m.If(draining & out_of_words):
            m.d.sync += draining.eq(0)
        with m.If(beginning):
            m.d.sync += walking.eq(1)

        phase, crosses_word = self._step_phase(m, beginning | picking, walking)
        self._count_due_words(m, none_due, one_due, crosses_word, beginning=beginning, taking=taking, picking=picking)

        last_three = Signal(24, reset_less=True)  # source pixels, with the newest on top
        with m.If(taking):
            m.d.sync += last_three.eq(Cat(last_three[16:], self.words.payload))
        picked_phase, output = register(m, "picked_phase", phase), self.neighbours.payload
        pixels = register(m, "picked_pixels", Mux(picked_phase[-1], last_three[8:], last_three[:16]))
        m.d.comb += [
            self.neighbours.valid.eq(delay(m, "picking", picking, self.latency, reset=True)),
            Cat(output.left, output.right).eq(pixels),
            output.weight.eq(register(m, "picked_weight", picked_phase[:-1])),
            output.ends_row.eq(delay(m, "at_last_column", at_last_column, self.latency)),
            output.source.eq(register(m, "source", self.sources.payload, enable=beginning)),
        ]
        return m

    def _count_words(self, m: Module, beginning: Value) -> Signal:
        words_left = Signal.like(self.strip.words, reset_less=True)
        out_of_words = Signal()
        with m.If(beginning):
            m.d.sync += [words_left.eq(self.strip.words), out_of_words.eq(0)]
        with m.Elif(self.words.valid & self.words.ready):
            m.d.sync += [words_left.eq(words_left - 1), out_of_words.eq(words_left[1:] == 0)]
        return out_of_words

    def _count_columns(self, m: Module, beginning: Value, picking: Value) -> Signal:
        columns_left = Signal.like(self.strip.last_column, reset_less=True)
        at_last_column = Signal()
        with m.If(beginning):
            m.d.sync += [columns_left.eq(self.strip.last_column), at_last_column.eq(0)]
        with m.Elif(picking):
            m.d.sync += [columns_left.eq(columns_left - 1), at_last_column.eq(columns_left == 1)]
        return at_last_column

    def _step_phase(self, m: Module, stepping: Value, walking: Value) -> tuple[Signal, Value]:
        """Where the next column lies within its word, and whether the step to the one after it crosses one more word.

        The sum runs one column ahead, so that its carry is ready in a register.
        """
        phase_ahead = Signal(PHASE_BITS + 1, reset_less=True)
        with m.If(stepping):
            m.d.sync += phase_ahead.eq(phase_ahead[:-1] + self.strip.x_step[:PHASE_BITS])
        with m.Elif(~walking):
            m.d.sync += phase_ahead.eq(self.strip.x_phase)
        phase = register(m, "phase", phase_ahead[POSITION_FRACTION_BITS - WEIGHT_BITS : -1], enable=stepping)
        return phase, phase_ahead[-1]

    def _count_due_words(
        self,
        m: Module,
        none_due: Signal,
        one_due: Signal,
        crosses_word: Value,
        *,
        beginning: Value,
        taking: Value,
        picking: Value,
    ) -> None:
        """Counts the words to take before the next column can be picked. The flags keep it off the critical path."""
        whole_words = self.strip.x_step[PHASE_BITS:]
        words_due = Signal(len(whole_words) + 1, reset_less=True)
        steps_no_word = register(m, "steps_no_word", whole_words == 0)
        steps_one_word = register(m, "steps_one_word", whole_words == 1)
        with m.If(beginning):
            straddles = ~self.strip.x_phase[-1]  # the first column's two pixels lie in different words
            m.d.sync += [words_due.eq(1 + straddles), none_due.eq(0), one_due.eq(~straddles)]
        with m.Elif(picking):
            m.d.sync += [
                words_due.eq(whole_words + crosses_word),
                none_due.eq(steps_no_word & ~crosses_word),
                one_due.eq(Mux(crosses_word, steps_no_word, steps_one_word)),
            ]
        with m.Elif(taking):
            m.d.sync += [words_due.eq(words_due - 1), none_due.eq(one_due), one_due.eq(words_due == 2)]
