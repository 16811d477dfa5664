"""Video files. FFmpeg takes a tenth of a second to load, so the reader and the writer are imported late."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True, slots=True)
class Showing:
    """When a frame is on the screen, from the video's first frame, and in what shape."""

    start: Fraction  # seconds
    duration: Fraction
    tick: Fraction  # a unit of time in which both are whole
    pixel_aspect: Fraction  # a pixel's width over its height
