"""Paints the boxes, eyes and words, a row of dots at a time and a few rows ahead of the monitor."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.video import Screen, font, labels
from ffp.video.screen import TAG_HEIGHT, Ink
from hdl.pipeline import delay, register
from hdl.ports import strobe
from hdl.video.ports import FACE_WORDS, INK_ADDRESS, PLACE_BITS, VIEW

INK_WRITE = strobe(data.StructLayout({"address": INK_ADDRESS, "ink": range(len(Ink))}))
_CONCLUSION_CLOCKS = 2  # from a word of the label memory to what it means for the row


class Painter(wiring.Component):
    """For each row, clears it and then goes through the faces. Everything is painted from right to left, a dot a clock.

    A reset starts it on the first row.

    Ports:
        view: Steady between resets.
        shown_row: The row that the monitor is being sent. The painter stays out of that row's place in the ink memory.
        address, word: The label memory's read port, which takes `read_latency` clocks.
        inks: Writes to the ink memory.
    """

    def __init__(self, screen: Screen, read_latency: int) -> None:
        self.screen, self.read_latency = screen, read_latency
        super().__init__(
            {
                "view": In(VIEW),
                "shown_row": In(PLACE_BITS),
                "address": Out(range(labels.WORDS)),
                "word": In(labels.WORD_BITS),
                "inks": Out(INK_WRITE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        view, word, address = self.view, self.word, self.address
        row = Signal(PLACE_BITS)
        face = Signal(len(view.count))
        x = Signal(PLACE_BITS, reset_less=True)
        left = Signal(PLACE_BITS, reset_less=True)
        in_box, on_edge, on_eye, in_tag = (Signal(name=name) for name in ("in_box", "on_edge", "on_eye", "in_tag"))
        tag_line = Signal(range(TAG_HEIGHT), reset_less=True)
        waiting = Signal(self.read_latency + _CONCLUSION_CLOCKS)  # a row of ones that drains
        arrived = ~waiting[0]
        m.d.sync += waiting.eq(waiting >> 1)

        above, at_row, at_eye, reaches_tag, line_of_tag = self._as_a_row(m, row)
        tag_end = self._as_a_width(m, left)
        letter, ended = self._as_a_column(m, tag_line)
        paints = Signal()
        ink = Signal(range(len(Ink)))
        m.d.sync += [
            self.inks.valid.eq(paints),
            self.inks.payload.address.eq(Cat(x, row)),
            self.inks.payload.ink.eq(ink),
        ]

        def read(wanted: Value, then: str) -> None:
            m.d.sync += [address.eq(wanted), waiting.eq(-1)]
            m.next = then

        def paint(colour: Value | Ink, when: Value | int = 1) -> None:
            m.d.comb += [paints.eq(when), ink.eq(colour)]
            m.d.sync += x.eq(x - 1)

        following = address + 1
        with m.FSM():
            with m.State("WAIT"):
                m.d.sync += [x.eq(self.screen.width - 1), left.eq(0), face.eq(0)]
                with m.If(~(row - self.shown_row)[INK_ADDRESS["row"].width]):
                    m.next = "CLEAR"
            with m.State("CLEAR"):
                paint(Ink.NONE)
                with m.If(x == left):
                    m.next = "BEGIN"
            with m.State("BEGIN"):
                m.next = "NEXT_FACE"
                with m.If(~view.has_picture):
                    read(labels.MESSAGES | view.status * labels.MESSAGE_WORDS, "TOP")
            with m.State("NEXT_FACE"):
                m.d.sync += face.eq(face + 1)
                read(labels.FACES | Cat(Const(0, range(len(FACE_WORDS))), face[:-1], view.bank), "TOP")
                with m.If(face == view.count):
                    m.d.sync += row.eq(row + 1)
                    m.next = "WAIT"
            with m.State("TOP"), m.If(arrived):
                m.d.sync += [in_box.eq(~above), on_edge.eq(at_row), in_tag.eq(reaches_tag), tag_line.eq(line_of_tag)]
                read(following, "TAG_WIDTH")
                with m.If(view.has_picture):
                    m.next = "BOTTOM"
            with m.State("BOTTOM"), m.If(arrived):
                m.d.sync += [in_box.eq(in_box & (above | at_row)), on_edge.eq(on_edge | at_row)]
                read(following, "LEFT")
            with m.State("LEFT"), m.If(arrived):
                m.d.sync += left.eq(word)
                read(following, "RIGHT")
            with m.State("RIGHT"), m.If(arrived):
                m.d.sync += x.eq(word)
                read(following, "BOX")
            with m.State("BOX"):
                paint(Ink.BOX, in_box)
                with m.If(~on_edge):
                    m.d.sync += x.eq(left)
                with m.If(x == left):
                    m.next = "EYE_Y"
            with m.State("EYE_Y"), m.If(arrived):
                m.d.sync += on_eye.eq(at_eye)
                read(following, "EYE_X")
            with m.State("EYE_X"), m.If(arrived):
                m.d.sync += x.eq(word)
                read(following, "EYE")
            with m.State("EYE"):
                paint(Ink.MARK, on_eye)
                m.next = "EYE_END"
            with m.State("EYE_END"):
                paint(Ink.MARK, on_eye)
                m.next = "EYE_Y"
                with m.If(address[: len(FACE_WORDS).bit_length()] == FACE_WORDS.index("expression")):
                    m.next = "EXPRESSION"
            with m.State("EXPRESSION"), m.If(arrived):
                read(labels.CLASSES | word << 1, "TAG_WIDTH")
            with m.State("TAG_WIDTH"), m.If(arrived):
                m.d.sync += x.eq(tag_end)
                read(following, "TAG_START")
                with m.If(~in_tag):
                    m.next = "NEXT_FACE"
            with m.State("TAG_START"), m.If(arrived):
                read(word << labels.START_SHIFT, "TAG")
            with m.State("TAG"):
                m.d.sync += address.eq(following)
                with m.If(arrived):
                    paint(Mux(letter, Ink.LETTER, Mux(view.has_picture, Ink.BOX, Ink.MARK)), ~ended)
                    with m.If(ended):
                        m.next = "NEXT_FACE"
        return m

    def _as_a_row(self, m: Module, row: Value) -> tuple[Value, ...]:
        """Compares `row` with the row that the label memory's word names: a box's edge, or an eye's centre.

        Gives whether `row` is above it, on it, on the eye's mark, and on the tag that stands on a box's top edge, and
        then which of that tag's lines it is. The tag is the strip that holds the expression's name. One that has no
        room above its box is moved down.
        """
        offset = register(m, "offset", row - self.word, shape=signed(PLACE_BITS + 1))
        moved = register(m, "tag_is_moved", self.word < TAG_HEIGHT)
        among_first = register(m, "among_first_rows", row < TAG_HEIGHT)
        above = offset[-1]
        return (
            register(m, "above", above),
            register(m, "at_row", offset == 0),
            register(m, "at_eye", (offset == 0) | offset.all()),
            register(m, "reaches_tag", Mux(moved, among_first, above & (offset >= -TAG_HEIGHT))),
            register(m, "line_of_tag", Mux(moved, row, offset + TAG_HEIGHT), shape=range(TAG_HEIGHT)),
        )

    def _as_a_width(self, m: Module, left: Value) -> Value:
        """The last column of a tag that starts at `left`, or is moved left to stay in the picture."""
        reach = register(m, "reach", left + self.word)
        last = Mux(self.view.turned, self.screen.picture_width(True) - 1, self.screen.width - 1)
        return Mux(register(m, "sticks_out", reach > last), last, reach)

    def _as_a_column(self, m: Module, tag_line: Value) -> tuple[Value, Value]:
        """Whether the tag's line has a dot in that column, and whether the label is over."""
        dots = Cat(Const(0, TAG_HEIGHT - font.HEIGHT), self.word)
        return (
            delay(m, "letter", dots.bit_select(tag_line, 1), _CONCLUSION_CLOCKS),
            delay(m, "ended", self.word == labels.END, _CONCLUSION_CLOCKS),
        )
