"""Where a layer's activations lie in the scratch memory, two bytes a word."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from ffp.layers import Shape


class Pairing(Enum):
    CHANNELS = auto()  # a word holds two neighbouring channels
    COLUMNS = auto()  # two neighbouring columns of the only channel
    TWICE = auto()  # the only channel, in both bytes


class Drain(Enum):
    """How a tile's positions leave the lanes. Two words that leave together go to an even index and the next."""

    SINGLE = 1  # one a clock
    DOUBLE = 2  # two neighbours a clock
    SPLIT = 4  # of each four, the even two and then the odd two, for a reader whose stride is 2

    @classmethod
    def doubled(cls, column_phases: int) -> "Drain":
        """Two words a clock, if a layout with this many phases allows it."""
        return {1: cls.DOUBLE, 2: cls.SPLIT}.get(column_phases, cls.SINGLE)

    @property
    def group(self) -> int:
        """Tiles, and the rows that they read, are whole groups of this many positions."""
        return self.value

    @property
    def words(self) -> int:
        return min(self.group, 2)

    def whole(self, positions: int) -> int:
        return positions + -positions % self.group


@dataclass(frozen=True)
class Axis:
    """A coordinate, split by a stride's `period` into phases so that a strided read meets consecutive words."""

    step: int
    period: int = 1
    phase_step: int = 0

    def offset(self, coordinate: Any) -> Any:
        return coordinate // self.period * self.step + coordinate % self.period * self.phase_step


@dataclass(frozen=True)
class Walk:
    """A loop over `count` coordinates of an axis."""

    axis: Axis
    count: int
    first: int = 0

    @property
    def span(self) -> int:
        return self.axis.offset(self.first + self.count - 1) - self.axis.offset(self.first)

    def in_pairs(self, drain: Drain, columns: int) -> "Walk":
        """Over `columns` from the same start, two words a move."""
        to_other_phase = self.axis.offset(self.first + 1) - self.axis.offset(self.first)
        return Walk(Axis(2, 2, to_other_phase) if drain is Drain.SPLIT else Axis(2), columns // 2)


ONCE = Walk(Axis(0), 1)


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Rows by columns by planes of words, within a region of `words`. The map starts at (`top`, `left`)."""

    pairing: Pairing
    rows: Axis
    columns: Axis
    planes: Axis
    words: int
    top: int = 0
    left: int = 0
    start: int = 0
    zero_padded: bool = False

    def cell(self, y: Any, x: Any, channel: Any) -> tuple[Any, Any, Any, Any]:
        """The row, column, plane and byte of an activation."""
        row, column = y + self.top, x + self.left
        if self.pairing is Pairing.COLUMNS:
            return row, column // 2, channel, column % 2
        return row, column, channel // 2, channel % 2

    def index(self, row: Any, column: Any, plane: Any) -> Any:
        return self.start + self.rows.offset(row) + self.columns.offset(column) + self.planes.offset(plane)


def flat(shape: Shape, pairing: Pairing, copies: int = 1) -> Layout:
    """With no padding. Each word is followed by its `copies` - 1 counterparts at the other positions of a slide."""
    height, width, channels = shape
    columns, planes = (-(-width // 2), 1) if pairing is Pairing.COLUMNS else (width, -(-channels // 2))
    row = columns * planes * copies
    return Layout(
        pairing=pairing, rows=Axis(row), columns=Axis(planes * copies), planes=Axis(copies), words=height * row
    )


def picture(height: int, pitch: int, pairing: Pairing, left_padding: int) -> Layout:
    """A word for every pixel, so that a window may start at any. Pairs line up with the reader's padded groups."""
    layout = Layout(pairing=pairing, rows=Axis(pitch), columns=Axis(1), planes=Axis(0), words=height * pitch)
    if pairing is Pairing.COLUMNS:  # word x holds pixels x - 1 and x
        return replace(layout, columns=Axis(2), left=left_padding % 2, start=1 - left_padding % 2)
    return layout


def planar(
    shape: Shape,
    pairing: Pairing,
    window: tuple[int, int],
    stride: tuple[int, int],
    padding: tuple[int, ...],
    drain: Drain,
    written_in_pairs: bool,
) -> Layout:
    """Padded planes in which the reader's positions, row after row, are consecutive words at every tap.

    `drain` is the reader's own.
    """
    height, width, channels = shape
    top, left, bottom, right = padding
    rows, row_period = phases(height, top, bottom, window[0], stride[0], may_overrun=stride[0] == 1)
    pitch, column_period = phases(width, left, right, window[1], stride[1], may_overrun=True)
    pitch = aligned_pitch(pitch, drain, written_in_pairs)
    phase, planes = rows * pitch, -(-channels // 2)
    column_phase = phase * row_period + left * (column_period > 1)  # the next phase may not begin with padding
    plane = column_phase * column_period
    overrun = max(0, top + height + bottom - rows) * pitch if stride[0] == 1 else 0
    columns = Axis(1, column_period, column_phase)
    skew = columns.offset(left) % 2 * written_in_pairs  # brings each pair to an even index
    return Layout(
        pairing=pairing,
        rows=Axis(pitch, row_period, phase),
        columns=columns,
        planes=Axis(plane),
        words=skew + planes * plane + overrun + left,
        top=top,
        left=left,
        start=skew,
        zero_padded=any(padding),
    )


def aligned_pitch(pitch: int, drain: Drain, written_in_pairs: bool) -> int:
    return drain.whole(pitch + pitch % 2 * written_in_pairs)


def phases(size: int, before: int, after: int, window: int, stride: int, may_overrun: bool) -> tuple[int, int]:
    """The length and number of an axis's phases. Reads may overrun into the padding before the next row or plane."""
    positions = (before + size + after - window) // stride + 1
    period = stride if positions > 1 else 1
    reach = (positions - 1) * stride + window - (before if may_overrun else 0)
    return max(positions, -(-max(before + size, reach) // period)), period
