"""Cuts a picture of any size into frames that the neural detector can take. The rule is the same on every device.

The detector finds faces up to about 260 pixels, so a larger picture is also searched at half its size, a quarter, and
so on. A level that does not fit the frame store is cut into overlapping tiles.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2

from ffp import frame_store
from host.devices.device import Frame

_LARGEST_FACE = 260
_HAND_OVER = (60, 180)  # a level leaves smaller faces to the finer one, and larger ones to the coarser; both see some
_TILE_SIDE, _OVERLAP = math.isqrt(frame_store.MAX_PIXELS), 256

_EVERYWHERE = (-math.inf, math.inf)


@dataclass(frozen=True, kw_only=True)
class Tile:
    """A frame, where it lies in the picture, and which of its faces it answers for, in its own pixels."""

    frame: Frame
    scale: int = 1  # the picture's pixels across one of its own
    corner: complex = 0  # in the picture
    sides: tuple[float, float] = _EVERYWHERE
    columns: tuple[float, float] = _EVERYWHERE  # of a face's centre
    rows: tuple[float, float] = _EVERYWHERE

    def answers_for(self, centre: complex, side: float) -> bool:
        spans = zip((centre.real, centre.imag, side), (self.columns, self.rows, self.sides), strict=True)
        return all(low <= value < high for value, (low, high) in spans)

    def to_picture(self, point: complex) -> complex:
        return self.corner + point * self.scale


def tiles(picture: Frame, least_side: float = 0) -> Iterator[Tile]:
    """From the finest level that can hold a face of `least_side` or more."""
    level, scale = picture, 1
    while True:
        is_last = min(level.size) <= _LARGEST_FACE
        sides = (_HAND_OVER[0] if scale > 1 else 0, math.inf if is_last else _HAND_OVER[1])
        if sides[1] * scale > least_side:
            yield from _tiles_of(level, scale, sides)
        if is_last:
            return
        width, height = (side // 2 for side in level.size)
        level = Frame(cv2.resize(level.grey[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA))
        scale *= 2


def _tiles_of(level: Frame, scale: int, sides: tuple[float, float]) -> Iterator[Tile]:
    if frame_store.fits(*level.size):
        yield Tile(frame=level, scale=scale, sides=sides)
        return
    for rows, own_rows in _spans(level.size[1]):
        for columns, own_columns in _spans(level.size[0]):
            frame, corner = Frame(level.grey[rows, columns].copy()), complex(columns.start, rows.start) * scale
            yield Tile(frame=frame, scale=scale, corner=corner, sides=sides, columns=own_columns, rows=own_rows)


def _spans(length: int) -> Iterator[tuple[slice, tuple[float, float]]]:
    """Equal spans, so that a board needs one program for them all, each with the part that it answers for.

    That part reaches a little past the middle of an overlap, lest a face there be left by both to the other.
    """
    count = max(math.ceil((length - _OVERLAP) / (_TILE_SIDE - _OVERLAP)), 1)
    side, margin = math.ceil((length + (count - 1) * _OVERLAP) / count), _OVERLAP * 3 / 8
    for number in range(count):
        start = number * (length - side) // max(count - 1, 1)
        own = (margin if number else -math.inf, side - margin if number < count - 1 else math.inf)
        yield slice(start, start + side), own
