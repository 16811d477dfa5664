"""A face's distance from the spacing of its eyes, and its zone in Hall's proxemics."""

import math
from dataclasses import dataclass
from typing import Protocol

from ffp.errors import FfpError
from host.pipelines.eyes.geometry import EYE_SPACING_MM, Eyes

Size = tuple[int, int]  # a picture's width and height

# Each zone, and the distance in centimetres at which it ends.
ZONES = {
    "close-intimate": 15,
    "far-intimate": 45,
    "close-personal": 75,
    "far-personal": 120,
    "close-social": 210,
    "far-social": 360,
    "close-public": 760,
    "far-public": math.inf,
}


def zone_of(distance_cm: float) -> str:
    return next(zone for zone, end in ZONES.items() if distance_cm < end)


class Camera(Protocol):
    def distance_cm(self, spacing: float, size: Size) -> float:
        """Along the camera's axis, for eyes that are `spacing` pixels apart."""


@dataclass(frozen=True)
class FieldOfView:
    """A pinhole camera that sees `degrees` across the upright picture's width."""

    degrees: float

    def __post_init__(self) -> None:
        if not 0.1 <= self.degrees < 180:
            raise FfpError(f"the field of view must be at least 0.1 and under 180 degrees, not {self.degrees}")

    def distance_cm(self, spacing: float, size: Size) -> float:
        focal_length = size[0] / 2 / math.tan(math.radians(self.degrees) / 2)
        return focal_length * EYE_SPACING_MM / 10 / spacing


@dataclass(frozen=True)
class Rangefinder:
    """The camera, if it is known, and the distances at which faces are wanted."""

    camera: Camera | None = None
    range_cm: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.range_cm is None:
            return
        if len(self.range_cm) != 2 or not 0 <= self.range_cm[0] < self.range_cm[1]:
            raise FfpError(f"a range is a nearer and then a farther distance in cm, not {self.range_cm}")
        if self.camera is None:
            raise FfpError("a range needs the faces' distances: give --fov or --calibration too")

    def distance_cm(self, spacing: float, size: Size) -> float | None:
        return round(self.camera.distance_cm(spacing, size), 1) if self.camera else None

    def wants_face(self, eyes: Eyes | None, size: Size) -> bool:
        """Without eyes a face has no distance, and so is in no range."""
        return self.wants(eyes.spacing, size) if eyes else self.range_cm is None

    def wants(self, spacing: float, size: Size, slack: float = 1.0) -> bool:
        """Whether eyes so far apart are in range, or would be if the spacing were off by a factor of `slack`."""
        if self.range_cm is None or (distance := self.distance_cm(spacing, size)) is None:
            return True
        return self.range_cm[0] / slack <= distance <= self.range_cm[1] * slack
