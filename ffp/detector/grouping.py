"""From the proposer's maps, where many cells see each face, to one candidate at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ffp.detector.square import SUBPIXEL_BITS, Point, Square


@dataclass(frozen=True)
class Candidate:
    score: int
    square: Square
    side: int  # about the length of the square's axis, which would otherwise take a square root


class Candidates:
    """The cells that score at least `least_score`, best first. Ties go by head, then row, then column."""

    def __init__(self, maps: Sequence[np.ndarray], strides: Sequence[int], least_score: int) -> None:
        parts = []
        for cells, stride in zip(maps, strides, strict=True):
            rows, columns = np.nonzero(cells[..., 0] >= least_score)
            part = cells[rows, columns].astype(np.int64)
            part[:, 1] += columns << SUBPIXEL_BITS
            part[:, 2] += rows << SUBPIXEL_BITS
            part[:, 1:] *= stride
            parts.append(part)
        found = np.concatenate(parts)
        self._rows = found[np.argsort(-found[:, 0], kind="stable")]

    def __bool__(self) -> bool:
        return len(self._rows) > 0

    def take_best(self) -> Candidate:
        score, x, y, axis_x, axis_y, side = self._rows[0].tolist()
        self._rows = self._rows[1:]
        return Candidate(score, Square((x, y), (axis_x, axis_y)), side)

    def drop_inside(self, centre: Point, size: Point) -> None:
        """Drop those whose centres lie strictly inside the box of this centre, width and height."""
        self._rows = self._rows[(2 * np.abs(self._rows[:, 1:3] - centre) >= size).any(axis=1)]
