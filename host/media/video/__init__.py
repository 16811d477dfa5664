"""Video files. FFmpeg takes a tenth of a second to load, so the reader and the writer are imported late."""

from dataclasses import dataclass
from fractions import Fraction

USUAL_RATE = Fraction(30)  # for a video that states none


@dataclass(frozen=True, slots=True)
class Showing:
    """When a frame is on the screen, from the video's first frame."""

    start: Fraction  # seconds
    duration: Fraction
    tick: Fraction  # a unit of time in which both are whole

    @classmethod
    def of_still(cls) -> "Showing":
        return cls(Fraction(0), 1 / USUAL_RATE, 1 / USUAL_RATE)
