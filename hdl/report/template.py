"""The steps by which the `Formatter` writes a report out: for the REPORT register, as a packet, and as a line."""

import string
from enum import Enum
from typing import NamedTuple

from ffp.sensor.line import BEFORE_CHECKSUM, LINE_END, LINE_FACE, LINE_START
from ffp.sensor.packet import PACKET_BYTES, PACKET_FACE, PACKET_FACES, PACKET_HEADER, PACKET_LENGTH
from ffp.sensor.report import CHECKSUM_BYTES, FACE, HEADER
from hdl.ports import layout_of
from hdl.report.store import PACKET_OFFSET

READS_FIELD = 8  # an operation with this bit first reads the field whose offset is the step's argument


class Operation(Enum):
    TAKE_REPORT = 0  # puts out the report as it comes in
    LITERAL = 1  # puts out the step's argument
    CHECKSUM_BYTE = 2
    CHECKSUM_DIGIT = 3  # the argument is its number, from the lowest
    PAD = 4  # with zeros, up to the offset that the argument gives
    RESTART_CHECKSUM = 5
    PUBLISH = 6  # ends the page, and begins the line
    COUNT_FACES = READS_FIELD | 0  # begins a loop over the faces and, in a packet, puts out their number
    COPY = READS_FIELD | 1
    SET_DIVISOR = READS_FIELD | 2
    ACROSS_VIEW = READS_FIELD | 3  # the divisor is the view's extent
    DECIMAL = READS_FIELD | 4
    DECIMAL_LESS_DIVISOR = READS_FIELD | 5
    STATUS_NAME = READS_FIELD | 6
    CLASS_NAME = READS_FIELD | 7
    GO_TO = 16  # the step whose number is the argument
    NEXT_FACE = 17  # or, after the last face, goes to that step


class Step(NamedTuple):
    operation: Operation
    argument: int = 0
    of_face: bool = False  # whether the field is the face's, not the header's
    wide: bool = False  # whether it has two bytes


def _on_field(operation: Operation, name: str, *, of_face: bool) -> Step:
    field = layout_of(FACE if of_face else HEADER)[name]
    return Step(operation, field.offset // 8, of_face, field.width > 8)


def _literals(content: bytes) -> list[Step]:
    return [Step(Operation.LITERAL, byte) for byte in content]


def _packet_face() -> list[Step]:
    steps, extents = [], {"left": "width", "right": "width", "top": "height", "bottom": "height"}
    for name in PACKET_FACE.widths:
        if name in extents:
            steps.append(_on_field(Operation.SET_DIVISOR, extents[name], of_face=False))
            steps.append(_on_field(Operation.ACROSS_VIEW, name, of_face=True))
        else:
            steps += [_on_field(Operation.COPY, name, of_face=True)] if name in FACE.widths else _literals(b"\0")
    return steps


def _text(template: str, *, of_face: bool) -> list[Step]:
    steps, lengths = [], {"width": ("left", "right"), "height": ("top", "bottom")}
    names = {"status": Operation.STATUS_NAME, "expression": Operation.CLASS_NAME}
    for literal, name, _, _ in string.Formatter().parse(template):
        steps += _literals(literal.encode())
        if name in lengths:
            operations = Operation.SET_DIVISOR, Operation.DECIMAL_LESS_DIVISOR
            steps += [_on_field(*pair, of_face=True) for pair in zip(operations, lengths[name], strict=True)]
        elif name:
            steps.append(_on_field(names.get(name, Operation.DECIMAL), name, of_face=of_face))
    return steps


def _steps() -> list[Step]:
    def for_each_face(body: list[Step]) -> None:
        steps.append(_on_field(Operation.COUNT_FACES, "count", of_face=False))
        first = len(steps)
        steps.extend([Step(Operation.NEXT_FACE, first + len(body) + 2), *body, Step(Operation.GO_TO, first)])

    checksum = [Step(Operation.CHECKSUM_BYTE)] * CHECKSUM_BYTES
    steps = [Step(Operation.TAKE_REPORT), *checksum, Step(Operation.PAD, PACKET_OFFSET)]

    steps.append(Step(Operation.RESTART_CHECKSUM))
    steps += _literals(PACKET_HEADER.to_bytes(reserved=0, length=PACKET_LENGTH, count=PACKET_FACES)[:-1])
    for_each_face(_packet_face())
    steps += [Step(Operation.PAD, PACKET_OFFSET + PACKET_BYTES - CHECKSUM_BYTES), *checksum]
    steps += [Step(Operation.PAD, 0), Step(Operation.PUBLISH)]  # the offset wraps at the page's end

    steps += [Step(Operation.RESTART_CHECKSUM), *_text(LINE_START, of_face=False)]
    for_each_face(_text(LINE_FACE, of_face=True))
    steps += _literals(BEFORE_CHECKSUM.encode())
    steps += [Step(Operation.CHECKSUM_DIGIT, digit) for digit in reversed(range(2 * CHECKSUM_BYTES))]
    return [*steps, *_literals(LINE_END.encode()), Step(Operation.GO_TO, 0)]


STEPS = _steps()
