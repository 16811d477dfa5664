"""Turns each face of a detect job's result into the words of a slot."""

from enum import Enum
from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.detector.job import FACE, VALUE_BITS
from ffp.detector.square import SUBPIXEL_BITS
from ffp.sensor.faces import MIN_FACE_SIDE
from hdl.pipeline import register
from hdl.ports import BYTES
from hdl.report.ports import FACE_TABLE_WRITE, FRAME, PERCENT_BITS, PIXEL_BITS, SCORE_BITS
from hdl.report.scorer import Scorer
from hdl.report.slots import SLOT_WORDS, SLOT_WRITES, WORD_BITS
from hdl.report.timer import settled

_FIELD_BYTES = FACE.size // len(FACE.widths)  # a result's trailer has this length too, which `whole` relies on


class Action(Enum):
    SKIP = 0
    KEEP_LENGTH = 1
    KEEP_FACING = 2
    RUN_SCORER = 3
    WRITE_PIXEL = 8
    WRITE_CENTRE = 9
    WRITE_AREA = 10
    WRITE_DETECTOR_SCORE = 11
    WRITE_CONFIDENCE = 12
    WRITE_EXPRESSION = 13


class Edge(Enum):
    NONE = 0  # the field's own position
    FIRST = 1  # half of the box's length before it
    SECOND = 2  # and after it


class _Step(NamedTuple):
    field: str | None  # of the result, that the step first takes in
    action: Action
    word: str | None = None  # of the slot
    across: bool = False  # whether it works on x, not y
    edge: Edge = Edge.NONE


# The result's fields come last first.
_STEPS = (
    _Step("right_y", Action.WRITE_PIXEL, "right_y"),
    _Step("right_x", Action.WRITE_PIXEL, "right_x", across=True),
    _Step("left_y", Action.WRITE_PIXEL, "left_y"),
    _Step("left_x", Action.WRITE_PIXEL, "left_x", across=True),
    _Step("height", Action.KEEP_LENGTH),
    _Step("width", Action.KEEP_LENGTH),
    _Step("axis_y", Action.SKIP),
    _Step("axis_x", Action.SKIP),
    _Step("y", Action.WRITE_PIXEL, "top", edge=Edge.FIRST),
    _Step(None, Action.WRITE_PIXEL, "bottom", edge=Edge.SECOND),
    _Step(None, Action.WRITE_CENTRE, "centre_y", edge=Edge.SECOND),
    _Step("x", Action.WRITE_PIXEL, "left", across=True, edge=Edge.FIRST),
    _Step(None, Action.WRITE_PIXEL, "right", across=True, edge=Edge.SECOND),
    _Step(None, Action.WRITE_CENTRE, "centre_x", across=True, edge=Edge.SECOND),
    _Step(None, Action.WRITE_AREA, "area", across=True, edge=Edge.SECOND),
    _Step("facing", Action.KEEP_FACING),
    _Step("score", Action.WRITE_DETECTOR_SCORE, "detector_score"),
    _Step(None, Action.RUN_SCORER),
    _Step(None, Action.WRITE_CONFIDENCE, "confidence"),
    _Step(None, Action.WRITE_EXPRESSION, "expression"),
)
assert [step.field for step in _STEPS if step.field] == list(FACE.widths)[::-1]

_CONTROLS = data.StructLayout(
    {"action": Action, "word": range(len(SLOT_WORDS)), "across": 1, "edge": Edge, "field_follows": 1}
)
_PIXEL_LATENCY = 5  # offset, doubled, rounded, the two bounds' tests, pixel
_STEP_LATENCY = 1 + _PIXEL_LATENCY  # the controls come first


class FaceDecoder(wiring.Component):
    """Rounds and clips each face's box and eyes, and has its `Scorer` read the expression network's outputs.

    A reset readies it for a new result, and keeps the tables.

    Ports:
        result: The detect job's bytes. It stalls for some clocks after each field, for a clock more for each of the
            box's rows, and for up to 500 clocks after a face.
        whole: High while the bytes so far are whole faces and a trailer.
        frame: Steady during a result.
        slot: The faces' words. A face that is too small is never marked complete.
        tables, least_confidence, threshold: The `Scorer`'s.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "result": In(BYTES),
                "whole": Out(1),
                "frame": In(FRAME),
                "slot": Out(SLOT_WRITES),
                "tables": In(FACE_TABLE_WRITE),
                "least_confidence": In(PERCENT_BITS),
                "threshold": Out(signed(16)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.scorer = scorer = Scorer()
        wiring.connect(m, wiring.flipped(self.tables), scorer.tables)
        m.d.comb += [scorer.least_confidence.eq(self.least_confidence), self.threshold.eq(scorer.threshold)]

        step = Signal(range(len(_STEPS)))
        controls = self._controls(m, step)
        bytes_wanted = Signal(_FIELD_BYTES, init=-1)  # a bit for each
        value = Signal(signed(VALUE_BITS), reset_less=True)
        with m.If(bytes_wanted[0] & self.result.valid):
            m.d.sync += [value.eq(Cat(self.result.payload, value)), bytes_wanted.eq(bytes_wanted >> 1)]
        m.d.comb += [
            self.result.ready.eq(bytes_wanted[0] | scorer.outputs.ready),
            scorer.outputs.valid.eq(self.result.valid),
            scorer.outputs.payload.eq(self.result.payload),
            scorer.detector_score.eq(Cat(value[: SCORE_BITS - 1], ~value[SCORE_BITS - 1])),
            self.whole.eq((step == 1) & bytes_wanted[-1]),
        ]

        multiplying = Signal()
        busy = bytes_wanted[0] | multiplying | (scorer.run & ~scorer.finished)
        step_over = settled(m, "step_over", _STEP_LATENCY, ~busy)
        face_over = step_over & (controls.action == Action.WRITE_EXPRESSION)
        with m.If(step_over):
            m.d.sync += [step.eq(Mux(face_over, 0, step + 1)), bytes_wanted.eq(-controls.field_follows)]
            m.d.sync += scorer.run.eq(~face_over & (scorer.run | (controls.action == Action.WRITE_DETECTOR_SCORE)))

        # The height comes first and is needed first, so the two lengths pass through a queue.
        keeps_length = controls.action == Action.KEEP_LENGTH
        height_used = (controls.action == Action.WRITE_CENTRE) & ~controls.across
        next_length = register(m, "next_length", value, enable=step_over & keeps_length)
        length = register(m, "length", next_length, enable=step_over & (keeps_length | height_used))
        long_enough = register(m, "long_enough", value >= MIN_FACE_SIDE << SUBPIXEL_BITS)
        large = Signal()
        with m.If(step_over):
            m.d.sync += large.eq(~face_over & (large | (keeps_length & long_enough)))
        facing = register(m, "facing", value >= 0, enable=step_over & (controls.action == Action.KEEP_FACING))

        first_edge = Signal(PIXEL_BITS, reset_less=True)
        pixel = self._pixel(m, controls, value, length, first_edge)
        with m.If(step_over & (controls.edge == Edge.FIRST)):
            m.d.sync += first_edge.eq(pixel)
        span = register(m, "span", pixel - first_edge, shape=PIXEL_BITS)

        rows = Signal(PIXEL_BITS, reset_less=True)
        area_less_one = Signal(WORD_BITS, reset_less=True)
        m.d.comb += multiplying.eq((controls.action == Action.WRITE_AREA) & rows.any())
        with m.If(height_used):
            m.d.sync += [rows.eq(span), area_less_one.eq(-1)]
        with m.Elif(multiplying):
            m.d.sync += [rows.eq(rows - 1), area_less_one.eq(area_less_one + span)]

        words = {
            Action.WRITE_PIXEL: pixel << 1,
            Action.WRITE_CENTRE: register(m, "doubled_centre", pixel + first_edge),
            Action.WRITE_AREA: area_less_one,
            Action.WRITE_DETECTOR_SCORE: scorer.detector_score,
            Action.WRITE_CONFIDENCE: (scorer.confidence | facing << 8) << 1,
            Action.WRITE_EXPRESSION: (scorer.expression | scorer.score << 8) << 1,
        }
        m.d.comb += [self.slot.payload.word.eq(controls.word), self.slot.payload.complete.eq(face_over & large)]
        with m.Switch(controls.action):
            for action, word in words.items():
                with m.Case(action):
                    m.d.comb += [self.slot.payload.value.eq(word), self.slot.valid.eq(step_over)]
        return m

    def _controls(self, m: Module, number: Value) -> data.View:
        controls = Signal(_CONTROLS, reset_less=True)
        with m.Switch(number):
            for place, step in enumerate(_STEPS):
                fields = {"action": step.action, "word": SLOT_WORDS[step.word] if step.word else 0}
                field_follows = bool(_STEPS[(place + 1) % len(_STEPS)].field)
                fields |= {"across": step.across, "edge": step.edge, "field_follows": field_follows}
                with m.Case(place):
                    m.d.sync += controls.eq(_CONTROLS.const(fields))
        return controls

    def _pixel(self, m: Module, controls: data.View, centre: Value, length: Value, first_edge: Value) -> Signal:
        """The nearest pixel that is in the picture. A box's second edge is one after its last pixel."""
        is_first, is_second = controls.edge == Edge.FIRST, controls.edge == Edge.SECOND
        offset = register(m, "offset", Mux(is_first, ~length, Mux(is_second, length, 0)))
        doubled = register(m, "doubled", Cat(is_first, centre).as_signed() + offset)
        half = SUBPIXEL_BITS  # the bit that is worth half a pixel. A tie goes to the even one
        rounds_up = doubled[half] & (doubled[:half].any() | doubled[half + 1])
        rounded = register(m, "rounded", doubled.shift_right(half + 1) + rounds_up)

        extent = Mux(controls.across, self.frame.width, self.frame.height)
        lowest = register(m, "lowest", Mux(is_second, first_edge + 1, 0), shape=PIXEL_BITS)
        highest = register(m, "highest", extent - ~is_second, shape=PIXEL_BITS)
        too_low, too_high = register(m, "too_low", rounded < lowest), register(m, "too_high", rounded > highest)
        return register(m, "pixel", Mux(too_low, lowest, Mux(too_high, highest, rounded[:PIXEL_BITS])))
