"""Photos and the faces that are marked in them. A point is x + iy in pixels, from the picture's outer corner."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np


@dataclass(frozen=True, slots=True)
class Mark:
    """A face, or whatever else is to be found. Its square has the box's centre and its longer side."""

    centre: complex
    axis: complex  # along the top of the square
    shape: tuple[float, float] = (1.0, 1.0)  # the box's width and height, over the square's side
    eyes: tuple[complex, complex] | None = None
    eye_trust: float = 0.0  # how much the eyes count in the loss, from 0 to 1
    facing: float = math.nan  # the chance that it faces the camera, if that is known
    doubtful: bool = False  # neither finding it nor missing it is wrong
    smile: float = math.nan  # 1 or 0, if people have marked it

    @property
    def side(self) -> float:
        return abs(self.axis)

    def moved(self, turn: complex, shift: complex, mirrored: bool) -> "Mark":
        """In a picture that is mirrored about x = 0 if asked, then multiplied by `turn`, then shifted."""

        def place(point: complex) -> complex:
            return (-point.conjugate() if mirrored else point) * turn + shift

        eyes = self.eyes and (place(self.eyes[mirrored]), place(self.eyes[not mirrored]))
        axis = (self.axis.conjugate() if mirrored else self.axis) * turn
        return Mark(place(self.centre), axis, self.shape, eyes, self.eye_trust, self.facing, self.doubtful, self.smile)


@dataclass(frozen=True, eq=False)
class Photo:
    name: str
    grey: np.ndarray
    marks: tuple[Mark, ...]
    source: int = 0  # which data set it came from
    _halvings: dict[int, np.ndarray] = field(default_factory=dict, repr=False)

    @property
    def is_close_up(self) -> bool:
        """Whether a face fills it, which leaves little of a scene to learn from."""
        return any(mark.side > 0.75 * min(self.grey.shape) for mark in self.marks)

    def drawn(self, turn: complex, shift: complex, mirrored: bool, tile: np.ndarray, smear: bool) -> np.ndarray:
        """`tile` with the photo over it, as `Mark.moved` places it. With `smear` the photo's edges fill the rest."""
        pixels = self._halved(max(math.floor(math.log2(1.25 / abs(turn))), 0))
        across = turn * self.grey.shape[1] / pixels.shape[1] * (-1 if mirrored else 1)
        down = 1j * turn * self.grey.shape[0] / pixels.shape[0]
        origin = shift + (across + down) / 2 - (0.5 + 0.5j)  # OpenCV counts from the first pixel's middle
        matrix = np.array([[across.real, down.real, origin.real], [across.imag, down.imag, origin.imag]])
        border = cv2.BORDER_REPLICATE if smear else cv2.BORDER_TRANSPARENT
        return cv2.warpAffine(pixels, matrix, tile.shape[::-1], tile, cv2.INTER_LINEAR, border)

    def _halved(self, times: int) -> np.ndarray:
        """Reduced by area averaging, for sampling without aliases."""
        if not times:
            return self.grey
        if times not in self._halvings:
            size = [max(side >> times, 1) for side in self.grey.shape[::-1]]
            self._halvings[times] = cv2.resize(self.grey, size, interpolation=cv2.INTER_AREA)
        return self._halvings[times]
