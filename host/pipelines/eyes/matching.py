"""From the template's matches in a view to pairs of eyes."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from host.pipelines.eyes.geometry import View
from host.pipelines.eyes.template import MARGIN, SPACING

MAX_ROLL = math.radians(35)

_ROLL_DEVIATION = 0.2


@dataclass(frozen=True, eq=False)
class Match:
    """The template's work on one view of the picture."""

    view: View
    responses: np.ndarray
    log_odds: np.ndarray  # (2, rows, columns): of a left and a right eye, without the view's MARGIN

    def pairs(self, peaks: int, zoom_deviation: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every pair of a left and a right peak that could be a face's: both places in the picture, and the log odds.

        A pair loses odds as it tilts, and as its spacing leaves the template's.
        """
        (left, left_odds), (right, right_odds) = (_peaks(odds, peaks) for odds in self.log_odds)
        across = right - left[:, None]
        roll, zoom = np.angle(across), np.log(np.maximum(abs(across), 1) / SPACING)
        odds = left_odds[:, None] + right_odds - ((roll / _ROLL_DEVIATION) ** 2 + (zoom / zoom_deviation) ** 2) / 2
        first, second = np.nonzero((abs(roll) <= MAX_ROLL) & (abs(zoom) <= 3 * zoom_deviation))
        return self.view.to_picture(left[first]), self.view.to_picture(right[second]), odds[first, second]


def _peaks(odds: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The highest local maxima, placed between pixels by a parabola, and their heights."""
    around = np.ones((3, 3), np.uint8)
    is_peak = (odds == cv2.dilate(odds, around)) & (odds > cv2.erode(odds, around))
    rows, columns = np.nonzero(is_peak)
    best = np.argsort(-odds[rows, columns], kind="stable")[:count]
    rows, columns = rows[best], columns[best]
    heights, padded = odds[rows, columns], cv2.copyMakeBorder(odds, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)

    def shift(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return (after - before) / (2 * np.maximum(2 * heights - before - after, 1e-9))

    x = columns + shift(padded[rows + 1, columns], padded[rows + 1, columns + 2])
    y = rows + shift(padded[rows, columns + 1], padded[rows + 2, columns + 1])
    return x + 1j * y + (MARGIN + 0.5) * (1 + 1j), heights
