"""A face's geometry from its two eyes. A point is x + iy in pixels, where (0, 0) is the picture's outer corner."""

import cmath
import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ffp.crop import Box, Crop
from ffp.heads import EYE_GAIN

Points = TypeVar("Points", complex, np.ndarray)

EYE_SPACING_MM = 64
MOUTH_DEPTH = 70 / EYE_SPACING_MM  # below the middle of the eyes, in eye spacings

# Where the eyes typically lie in a Haar cascade's box, or in a cropped face.
_BOX_LEFT, _BOX_RIGHT, _BOX_DOWN = 0.31, 0.69, 0.39
NOMINAL_EYES = (_BOX_LEFT, _BOX_DOWN, _BOX_RIGHT, _BOX_DOWN)
BOX_SPACINGS = 1 / (_BOX_RIGHT - _BOX_LEFT)  # a box's side, in eye spacings


@dataclass(frozen=True)
class Eyes:
    left: complex  # the one on the picture's left
    right: complex

    @classmethod
    def typical_of(cls, box: Box, roll: float = 0.0) -> "Eyes":
        x, y, width, height = box
        eyes = cls(*(complex(x + across * width, y + _BOX_DOWN * height) for across in (_BOX_LEFT, _BOX_RIGHT)))
        return eyes.turned(box, roll)

    def turned(self, box: Box, roll: float) -> "Eyes":
        """With the box, about its centre."""
        return Eyes(_turned(self.left, box, roll), _turned(self.right, box, roll))

    def towards(self, other: "Eyes", share: float) -> "Eyes":
        return Eyes(self.left + (other.left - self.left) * share, self.right + (other.right - self.right) * share)

    @property
    def spacing(self) -> float:
        return abs(self.right - self.left)

    @property
    def roll(self) -> float:
        """In radians, clockwise in the picture."""
        return cmath.phase(self.right - self.left)

    def at(self, place: complex) -> complex:
        """The point that lies at `place` on the upright face, in eye spacings from the middle of the eyes."""
        return (self.left + self.right) / 2 + place * (self.right - self.left)

    @property
    def mouth(self) -> complex:
        return self.at(MOUTH_DEPTH * 1j)

    def over(self, mouth: complex) -> "Eyes":
        """The pair with the same middle that has this mouth."""
        middle = self.at(0)
        half = (mouth - middle) / (2j * MOUTH_DEPTH)
        return Eyes(middle - half, middle + half)

    @property
    def box(self) -> Box:
        """The box that a Haar cascade would typically give."""
        side = BOX_SPACINGS * self.spacing
        return box_about(self.at((0.5 - _BOX_DOWN) * BOX_SPACINGS * 1j), side, side)

    def view(self, place: complex, span: tuple[float, float], size: tuple[int, int]) -> "View":
        """The upright face about `place`: a width and height of `span` eye spacings, in `size` pixels."""
        return View(box_about(self.at(place), span[0] * self.spacing, span[1] * self.spacing), *size, self.roll)


@dataclass(frozen=True)
class View:
    """A box of the picture, turned clockwise about its centre by `roll`, as `width` x `height` pixels."""

    box: Box
    width: int
    height: int
    roll: float = 0.0

    @property
    def crop(self) -> Crop:
        return Crop.of_box(self.box, self.width, self.height, self.roll)

    def part(self, region: Box) -> "View":
        """Of a box that is given as it would lie if this one were not turned."""
        if not self.roll:
            return replace(self, box=region)
        return replace(self, box=box_about(_turned(_centre(region), self.box, self.roll), *region[2:]))

    def cut(self, grey: np.ndarray) -> np.ndarray:
        return self.crop.sample(grey)

    def to_picture(self, point: Points) -> Points:
        width, height = self.box[2:]
        offset = (point.real / self.width - 0.5) * width + 1j * (point.imag / self.height - 0.5) * height
        return _centre(self.box) + offset * cmath.rect(1, self.roll)

    def from_picture(self, point: complex) -> complex:
        width, height = self.box[2:]
        offset = (point - _centre(self.box)) * cmath.rect(1, -self.roll)
        return complex((offset.real / width + 0.5) * self.width, (offset.imag / height + 0.5) * self.height)


def _centre(box: Box) -> complex:
    return complex(box[0] + box[2] / 2, box[1] + box[3] / 2)


def _turned(point: complex, box: Box, roll: float) -> complex:
    return _centre(box) + (point - _centre(box)) * cmath.rect(1, roll) if roll else point


def box_about(centre: complex, width: float, height: float) -> Box:
    return centre.real - width / 2, centre.imag - height / 2, width, height


def square_like(box: Box) -> Box:
    """With the same centre and area. Most detectors draw a face taller than wide, and a stretched one reads wrongly."""
    side = math.sqrt(box[2] * box[3])
    return box_about(_centre(box), side, side)


def eyes_of_head(outputs: np.ndarray, region: Box) -> Eyes:
    """What the eyes head says of the crop of `region`."""
    typical = Eyes.typical_of(region)
    left, right = (complex(x * region[2], y * region[3]) / EYE_GAIN for x, y in outputs.reshape(2, 2))
    return Eyes(typical.left + left, typical.right + right)


def eyes_in_view(outputs: np.ndarray, view: View) -> Eyes:
    return eyes_of_head(outputs, view.box).turned(view.box, view.roll)
