"""Turns, mirrors and flips a frame on its way to memory."""

from dataclasses import dataclass

from amaranth import Array, Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.camera import CameraSizes
from ffp.errors import FfpError
from hdl.control.ports import ORIENTATION
from hdl.fifo import Fifo
from hdl.pipeline import Skid, delay_line, register


@dataclass(frozen=True)
class _Walk:
    """Through a stored frame's words, in the order in which they come."""

    start: int
    step: int
    wrap: int  # the step after the last word that a row gives
    swaps: int  # the two pixels of each word


def _walk(sizes: CameraSizes, turns: int, mirror: int, flip: int) -> _Walk:
    columns, rows = (sizes.height // 2, sizes.width) if turns % 2 else (sizes.width // 2, sizes.height)
    leftwards, upwards = (turns in (1, 2)) ^ mirror, (turns in (2, 3)) ^ flip
    across, down = -1 if leftwards else 1, -columns if upwards else columns
    start = leftwards * (columns - 1) + upwards * (rows - 1) * columns
    if turns % 2:
        return _Walk(start, down, across - (rows - 1) * down, leftwards)
    return _Walk(start, across, down - (columns - 1) * across, leftwards)


class Orienter(wiring.Component):
    """Gives each word of a frame its place in the frame as `ffp.sensor.spec.oriented` arranges it.

    A word holds two pixels that lie side by side. After an odd number of turns those come from two rows, so each even
    row then waits in a queue for the row below it.

    Ports:
        restart: High for a clock before each frame. What is left of the last one is forgotten.
        orientation: Steady from the clock after `restart` to the frame's end.
        input: The frame's words, row by row. None is taken in the three clocks after `restart`.
        output: The words to store and their offsets in the slot, up to one a clock.
    """

    def __init__(self, sizes: CameraSizes) -> None:
        if sizes.height % 2:
            raise FfpError(f"a frame that can be turned needs an even height, not {sizes.height}")
        self.sizes = sizes
        self._placed = data.StructLayout({"offset": range(sizes.words), "word": 16})
        super().__init__(
            {
                "restart": In(1),
                "orientation": In(ORIENTATION),
                "input": In(stream.Signature(16)),
                "output": Out(stream.Signature(self._placed)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        row_words, source = self.sizes.width // 2, self.input
        upper = Fifo(16, 1 << row_words.bit_length(), name="camera turning")
        m.submodules.upper_row = ResetInserter(self.restart)(upper)
        m.submodules.skid = skid = Skid(self._placed)
        wiring.connect(m, skid.output, wiring.flipped(self.output))
        start, step, wrap, swaps = self._choose_walk(m)
        turned = register(m, "turned", self.orientation.turns[0])
        starting = Cat(delay_line(m, "restart", self.restart, 2)).any()  # until the walk's registers have followed
        running = register(m, "running", ~starting, reset=True)

        words_left = Signal(range(-1, row_words), reset_less=True)  # in the row, after the next two
        ends_row = words_left[-1]
        queueing = Signal(reset_less=True)  # an even row of a turned frame
        second_pixel = Signal(reset_less=True)  # of the two words from which a turned frame's words are made
        offset = Signal.like(skid.input.payload.offset, name="offset", reset_less=True)

        offered = running & ~queueing & source.valid & (upper.output.valid | ~turned)
        given = offered & skid.input.ready
        uses_up_word = second_pixel | ~turned
        column = Cat(word.word_select(second_pixel, 8) for word in (upper.output.payload, source.payload))
        word = Mux(turned, column, source.payload)
        m.d.comb += [
            upper.input.valid.eq(running & queueing & source.valid),
            upper.input.payload.eq(source.payload),
            upper.output.ready.eq(given & second_pixel),
            source.ready.eq(running & queueing | given & uses_up_word),
            skid.clear.eq(self.restart),
            skid.input.valid.eq(offered),
            skid.input.payload.offset.eq(offset),
            skid.input.payload.word.eq(Mux(swaps, word.rotate_left(8), word)),
        ]
        with m.If(given):
            m.d.sync += offset.eq(offset + Mux(ends_row & uses_up_word, wrap, step))
            m.d.sync += second_pixel.eq(~uses_up_word)
        with m.If(source.valid & source.ready):
            m.d.sync += words_left.eq(Mux(ends_row, row_words - 2, words_left - 1))
            m.d.sync += queueing.eq(queueing ^ ends_row & turned)
        with m.If(~running):
            m.d.sync += [offset.eq(start), words_left.eq(row_words - 2), queueing.eq(turned), second_pixel.eq(0)]
        return m

    def _choose_walk(self, m: Module) -> list[Value]:
        """The fields of the orientation's `_Walk`, a clock later."""
        orientations = (ORIENTATION.from_bits(bits) for bits in range(1 << ORIENTATION.size))
        walks = [vars(_walk(self.sizes, it.turns, it.mirror, it.flip)) for it in orientations]
        chosen = {name: Array(walk[name] for walk in walks)[self.orientation.as_value()] for name in walks[0]}
        offsets = self._placed["offset"].shape  # a negative step wraps round
        return [register(m, name, value, shape=1 if name == "swaps" else offsets) for name, value in chosen.items()]
