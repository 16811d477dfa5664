"""What the sensor says of one frame. docs/sensor-interface.md explains each field."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import IntEnum
from typing import TypedDict

from ffp.errors import FfpError
from ffp.records import Record

MAX_FACES = 8

# A report is a HEADER, and then a FACE for each face.
HEADER = Record(frame=16, status=8, count=8, width=16, height=16)
FACE = Record(
    **dict.fromkeys(("left", "top", "right", "bottom", "left_x", "left_y", "right_x", "right_y"), 16),
    **dict.fromkeys(("confidence", "facing", "expression", "score"), 8),
)
FRAME_NUMBERS = 1 << HEADER.widths["frame"]  # after the highest comes 0

# CRC-16/MCRF4XX, which the Person Sensor uses too. Bits go in lowest first, so the polynomial is written reversed.
CHECKSUM_START, CHECKSUM_POLYNOMIAL, CHECKSUM_BYTES = 0xFFFF, 0x8408, 2


class Status(IntEnum):
    """Only a report that is OK has faces."""

    OK = 0
    STARTING = 1
    STANDBY = 2
    HOST = 3  # a host has taken the board over
    NO_CAMERA = 4
    FLASH_BLANK = 5
    FLASH_DAMAGED = 6
    MEMORY = 7  # the frame memory does not read back what was written
    ENGINE = 8  # a detect job broke off
    BAD_FRAME = 9  # the camera's frame had the wrong shape, or never came
    CAMERA_RESET = 10  # the camera has lost its settings
    FLASH_MISMATCH = 11  # the image in the flash is for another build or another release

    @property
    def word(self) -> str:
        """As a line of text has it."""
        return self.name.lower().replace("_", "-")


class FaceDescription(TypedDict):
    box: list[int]
    confidence: float
    facing: bool
    emotion: str
    score: float
    eyes: list[list[int]]


class Description(TypedDict):
    """A report in the terms of `ffp analyze --json`."""

    frame: int
    status: str
    faces: list[FaceDescription]


@dataclass(frozen=True, kw_only=True)
class Face:
    """Places are in pixels, inside the picture. `right` and `bottom` are the first column and row outside the box."""

    left: int
    top: int
    right: int
    bottom: int
    left_x: int  # of the eye on the left of the upright face, as it is seen
    left_y: int
    right_x: int
    right_y: int
    confidence: int  # percent
    facing: int
    expression: int  # the number of the likeliest class
    score: int  # that class's probability, in percent

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def describe(self, names: Sequence[str]) -> FaceDescription:
        return FaceDescription(
            box=[self.left, self.top, self.width, self.height],
            confidence=self.confidence / 100,
            facing=bool(self.facing),
            emotion=names[self.expression],
            score=self.score / 100,
            eyes=[[self.left_x, self.left_y], [self.right_x, self.right_y]],
        )


@dataclass(frozen=True, kw_only=True)
class Report:
    frame: int
    status: Status
    size: tuple[int, int]  # the picture's width and height
    faces: tuple[Face, ...] = ()

    def to_bytes(self) -> bytes:
        width, height = self.size
        header = HEADER.to_bytes(
            frame=self.frame, status=self.status, count=len(self.faces), width=width, height=height
        )
        return header + b"".join(FACE.to_bytes(**asdict(face)) for face in self.faces)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Report":
        header = HEADER.from_bytes(content[: HEADER.size])
        if len(content) != report_bytes(header["count"]) or header["status"] not in tuple(Status):
            raise FfpError(f"these {len(content)} bytes are not a sensor's report: their header is {header}")
        starts = range(HEADER.size, len(content), FACE.size)
        return cls(
            frame=header["frame"],
            status=Status(header["status"]),
            size=(header["width"], header["height"]),
            faces=tuple(Face(**FACE.from_bytes(content[start : start + FACE.size])) for start in starts),
        )

    def describe(self, names: Sequence[str]) -> Description:
        """`names` are those of the expression network's classes."""
        return Description(
            frame=self.frame, status=self.status.word, faces=[face.describe(names) for face in self.faces]
        )


def report_bytes(faces: int) -> int:
    return HEADER.size + faces * FACE.size


def checksum(content: bytes) -> int:
    """It is 0 for bytes that end with their own checksum."""
    remainder = CHECKSUM_START
    for byte in content:
        remainder ^= byte
        for _ in range(8):
            remainder = remainder >> 1 ^ CHECKSUM_POLYNOMIAL * (remainder & 1)
    return remainder


def with_checksum(content: bytes) -> bytes:
    return content + checksum(content).to_bytes(CHECKSUM_BYTES, "little")
