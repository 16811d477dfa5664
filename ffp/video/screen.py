"""What the monitor shows for a frame and its report, to the last bit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from ffp.errors import FfpError
from ffp.sensor.report import Face, Report, Status
from ffp.video import font
from ffp.video.labels import MESSAGE_WORDS, MESSAGES, message, shown_names, with_columns
from ffp.video.timing import SOCKETS, Timing

DOT = 2  # everything is drawn in dots of this many pixels each way
TAG_HEIGHT = 1 + font.HEIGHT  # of the patch behind a word
EYE_SIDE = 2
VGA_BITS = 4  # of each colour, as the boards' resistor ladders have


class Ink(IntEnum):
    NONE = 0  # the picture shows
    BOX = 1
    LETTER = 2
    MARK = 3  # an eye, or the patch behind a message


COLOURS = {Ink.BOX: (0, 255, 64), Ink.LETTER: (0, 0, 0), Ink.MARK: (255, 128, 0)}  # red, green, blue


@dataclass(frozen=True, kw_only=True)
class Screen:
    """A frame fills the screen, a dot for each pixel. One that has had a quarter turn stands in the middle, without
    every fourth row and column. Only tests use another `timing`.
    """

    socket: str = "dvi"
    timing: Timing = field(default_factory=Timing)

    def __post_init__(self) -> None:
        if self.socket not in SOCKETS:
            raise FfpError(f"a monitor's socket is {' or '.join(SOCKETS)}, not {self.socket!r}")

    @property
    def width(self) -> int:
        """In dots, as are all places."""
        return self.timing.across.active // DOT

    @property
    def height(self) -> int:
        return self.timing.down.active // DOT

    def shows(self, width: int, height: int) -> bool:
        return (width, height) == (self.width, self.height)

    def picture_width(self, turned: bool) -> int:
        return self.height * 3 // 4 if turned else self.width

    def margin(self, turned: bool) -> int:
        return (self.width - self.picture_width(turned)) // 2

    def draw(self, report: Report, grey: np.ndarray | None = None, names: Sequence[str] = ()) -> np.ndarray:
        """The RGB pixels. `grey` is the frame as the detector saw it; a report that is not OK needs none."""
        picture, turned = np.zeros((self.height, self.width), np.uint8), False
        if report.status == Status.OK:
            assert grey is not None
            if not (self.shows(*report.size) or self.shows(*report.size[::-1])):
                raise FfpError(f"a monitor needs a sensor whose frames are {self.width}x{self.height}")
            picture, turned = grey, report.size == (self.height, self.width)
        if turned:
            rows, columns = (np.arange(side) % 4 != 1 for side in picture.shape)
            picture = picture[rows][:, columns]

        inks, labels = np.zeros_like(picture), list(map(font.lettering, shown_names(names)))
        for face in report.faces:
            _draw_face(inks, face, labels[face.expression], turned)
        if report.status != Status.OK:
            _draw_tag(inks, *self._message(report.status), Ink.MARK)
        dots = np.repeat(picture[..., None], 3, axis=2)
        for ink, colour in COLOURS.items():
            dots[inks == ink] = colour
        dots = np.pad(dots, ((0, 0), (self.margin(turned),) * 2, (0, 0)))
        if self.socket == "vga":
            dots = (dots >> 8 - VGA_BITS) * np.uint8(255 // ((1 << VGA_BITS) - 1))
        return dots.repeat(DOT, axis=0).repeat(DOT, axis=1)

    def _message(self, status: Status) -> tuple[int, int, np.ndarray]:
        """The row below its tag, its last column, and its dots."""
        dots = font.lettering(message(status))
        return (self.height + TAG_HEIGHT) // 2, (self.width + dots.shape[1]) // 2 - 1, dots

    def message_table(self) -> list[int]:
        """The words of the label memory from MESSAGES on."""
        messages = map(self._message, map(Status, range(max(Status) + 1)))
        return with_columns(MESSAGES, MESSAGE_WORDS, [([bottom, last], dots) for bottom, last, dots in messages])


def _draw_face(inks: np.ndarray, face: Face, label: np.ndarray, turned: bool) -> None:
    places = face.left, face.top, face.right - 1, face.bottom - 1, face.left_x, face.left_y, face.right_x, face.right_y
    left, top, last, bottom, *eyes = (place * 3 // 4 if turned else place for place in places)
    inks[[top, bottom], left : last + 1] = inks[top : bottom + 1, [left, last]] = Ink.BOX
    for x, y in (eyes[:2], eyes[2:]):  # a place is the top left corner of its pixel
        inks[max(y + 1 - EYE_SIDE, 0) : y + 1, max(x + 1 - EYE_SIDE, 0) : x + 1] = Ink.MARK
    _draw_tag(inks, max(top, TAG_HEIGHT), min(left + label.shape[1], inks.shape[1]) - 1, label, Ink.BOX)


def _draw_tag(inks: np.ndarray, bottom: int, last: int, dots: np.ndarray, patch: Ink) -> None:
    tag = np.where(np.pad(dots, ((TAG_HEIGHT - font.HEIGHT, 0), (0, 0))), Ink.LETTER, patch)[:, -(last + 1) :]
    inks[bottom - TAG_HEIGHT : bottom, last + 1 - tag.shape[1] : last + 1] = tag
