"""Walks the monitor's raster a dot at a time, and says which pixel and which ink each dot shows."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.frame_store import row_words
from ffp.video import Screen
from ffp.video.screen import DOT
from hdl.pipeline import register
from hdl.video.ports import DOT_LAYOUT, INK_ADDRESS, PLACE_BITS, RING_POSITION_BITS, RING_WORDS, VIEW


class Raster(wiring.Component):
    """Lines and frames both begin with their sync pulse.

    Ports:
        step, dot: `dot` is valid on the clock of a `step`, which then moves on to the next. Steps must be three
            clocks apart: one for the addresses, and two for the memories.
        frame_starts: High for a clock as VSYNC begins. `row` and `oldest` are 0 from the second clock after it.
        view: May change only then.
        row, oldest: The row of dots that is being sent, and the word of the frame with which it starts.
        word_address, word, ink_address, ink: The read ports of the ring and of the ink memory.
    """

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        super().__init__(
            {
                "step": In(1),
                "dot": Out(DOT_LAYOUT),
                "frame_starts": Out(1),
                "view": In(VIEW),
                "row": Out(PLACE_BITS),
                "oldest": Out(RING_POSITION_BITS),
                "word_address": Out(range(RING_WORDS)),
                "word": In(16),
                "ink_address": Out(INK_ADDRESS),
                "ink": In(DOT_LAYOUT["ink"].shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        screen, turned = self.screen, self.view.turned
        across, down = screen.timing.across, screen.timing.down
        column = Signal(range(across.total // DOT))
        line = Signal(range(down.total))
        line_ends = register(m, "last_column", column == across.total // DOT - 1) & self.step
        last_line = register(m, "last_line", line == down.total - 1)
        with m.If(self.step):
            m.d.sync += column.eq(Mux(line_ends, 0, column + 1))
        with m.If(line_ends):
            m.d.sync += line.eq(Mux(last_line, 0, line + 1))
        m.d.sync += self.frame_starts.eq(line_ends & last_line)

        def columns(name: str, start: int | Value, end: int | Value, init: int = 0) -> Signal:
            return _span(m, name, column, start, end, self.step, init)

        first = [across.start // DOT + screen.margin(each) for each in (True, False)]
        last = [start + screen.picture_width(each) - 1 for start, each in zip(first, (True, False), strict=True)]
        in_picture = columns("picture_columns", Mux(turned, first[0] - 1, first[1] - 1), Mux(turned, *last))
        active_lines = _span(m, "active_lines", line, down.start - 1, down.end - 1, line_ends)
        pixel = self._walk_picture(m, in_picture, line_ends & active_lines)
        m.d.comb += [
            self.dot.hsync.eq(columns("hsync", across.total // DOT - 1, across.sync // DOT - 1, init=1)),
            self.dot.vsync.eq(_span(m, "vsync", line, down.total - 1, down.sync - 1, line_ends, init=1)),
            self.dot.active.eq(
                columns("active_columns", across.start // DOT - 1, across.end // DOT - 1) & active_lines
            ),
        ]
        with m.If(in_picture & active_lines):
            m.d.comb += [self.dot.grey.eq(Mux(self.view.has_picture, pixel, 0)), self.dot.ink.eq(self.ink)]
        return m

    def _walk_picture(self, m: Module, in_picture: Value, picture_line_ends: Value) -> Value:
        """Gives the pixel. Of a turned frame's rows and columns, the second of each four is passed over."""
        turned = self.view.turned
        x = Signal(PLACE_BITS, reset_less=True)
        byte = Signal(range(2 * RING_WORDS), reset_less=True)
        with m.If(self.step):
            m.d.sync += [
                x.eq(Mux(in_picture, x + 1, 0)),
                byte.eq(Mux(in_picture, byte + Mux(turned & (byte[:2] == 0), 2, 1), self.oldest << 1)),
            ]
        m.d.comb += [self.word_address.eq(byte[1:]), self.ink_address.eq(Cat(x, self.row))]

        second_line = Signal()
        row_of_four = Signal(2)  # of the frame
        skips = turned & (row_of_four == 0)
        turned_words, words = row_words(self.screen.height), row_words(self.screen.width)
        stride = register(m, "stride", Mux(turned, Mux(skips, 2 * turned_words, turned_words), words))
        with m.If(register(m, "row_ends", picture_line_ends & second_line)):
            m.d.sync += [
                self.row.eq(self.row + 1),
                self.oldest.eq(self.oldest + stride),
                row_of_four.eq(row_of_four + Mux(skips, 2, 1)),
            ]
        with m.If(picture_line_ends):
            m.d.sync += second_line.eq(~second_line)
        with m.If(self.frame_starts):
            m.d.sync += Cat(self.row, self.oldest, row_of_four).eq(0)
        return self.word.word_select(byte[0], 8)


def _span(
    m: Module, name: str, count: Value, before: int | Value, last: int | Value, moves: Value, init: int = 0
) -> Signal:
    """A flag that rises as `count` moves on from `before`, and falls as it moves on from `last`."""
    flag = Signal(name=name, init=init)
    rises, falls = register(m, f"before_{name}", count == before), register(m, f"last_of_{name}", count == last)
    with m.If(moves):
        m.d.sync += flag.eq(rises | flag & ~falls)
    return flag
