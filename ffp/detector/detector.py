"""What one detect job does with a frame: propose, then check and refine each candidate, best first."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ffp.crop import normalise
from ffp.detector.grouping import Candidate, Candidates
from ffp.detector.proposer import MIN_SIDE, Proposer
from ffp.detector.square import SHARE_BITS, SUBPIXEL_BITS, Framing, Point, Square, in_pixels
from ffp.errors import FfpError, require_range
from ffp.network import Head, Network

# The check's outputs. The first two are logits in sixteenths. The others are shares of the candidate's side, across
# and down its upright crop: a place from the crop's centre, or a change to the axis or to the side.
CHECK_OUTPUTS = Head(
    name="check",
    kind="linear",
    labels=(
        *("score", "facing", "x", "y", "axis_x", "axis_y"),
        *("width", "height", "left_x", "left_y", "right_x", "right_y"),
    ),
)
LOGIT_BITS = 4
SCORE_RANGE = (-256, 255)  # of the sum of the two networks' scores
MAX_REACH = 2 << SHARE_BITS

_PIXELS_A_CHECK, _FEWEST_CHECKS = 1024, 16


def check_limit(height: int, width: int) -> int:
    """The most candidates that a frame has checked. It bounds a frame's time, and is beyond any real crowd."""
    return max(height * width // _PIXELS_A_CHECK, _FEWEST_CHECKS)


@dataclass(frozen=True, kw_only=True)
class Detection:
    """A face, in sixteenths of a pixel. Its box has the square's centre, and is not tilted."""

    score: int  # the proposer's plus the check's
    facing: bool
    square: Square
    size: Point  # the box's width and height
    eyes: tuple[Point, Point]  # first the one on the left of the upright face, as it is seen

    @property
    def centre_in_pixels(self) -> complex:
        return in_pixels(self.square.centre)

    @property
    def side_in_pixels(self) -> float:
        """The box's longer one."""
        return max(self.size) / (1 << SUBPIXEL_BITS)

    @classmethod
    def of(cls, candidate: Candidate, outputs: np.ndarray) -> "Detection":
        """The candidate, as the check's `outputs` correct it."""
        score, facing, x, y, axis_x, axis_y, width, height, left_x, left_y, right_x, right_y = outputs.tolist()
        square, side = candidate.square, candidate.side
        turn = square.along(axis_x, axis_y)
        return cls(
            score=candidate.score + score,
            facing=facing >= 0,
            square=Square(square.at(x, y), (square.axis[0] + turn[0], square.axis[1] + turn[1])),
            size=(side + (side * width >> SHARE_BITS), side + (side * height >> SHARE_BITS)),
            eyes=(square.at(left_x, left_y), square.at(right_x, right_y)),
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Detector:
    proposer: Proposer
    check: Network  # its preprocessing's region is in units of a candidate's square
    candidate_score: int  # the least score of the proposer's that earns a check
    threshold: int  # the least score of a face, unless the user asks for another
    calibration: tuple[float, float] = (1.0, 0.0)  # the slope and intercept from a score's logit to a confidence's
    finds_eyes: bool = True  # False if it was trained on boxes alone: its eyes and `facing` then mean nothing
    # After a check, the candidates inside a box are dropped. Its size, in 128ths:
    face_reach: int = 128  # of the box of a face that was found
    miss_reach: int = 64  # of the square of a candidate that was no face

    def __post_init__(self) -> None:
        if self.check.heads != (CHECK_OUTPUTS,) or not (self.check.preprocessing and self.check.signed[0]):
            raise FfpError(f"a check takes a normalised crop, and has the outputs {', '.join(CHECK_OUTPUTS.labels)}")
        if not self.check.signed[-1]:
            raise FfpError("a check's outputs must be signed")
        require_range("the least score of a candidate", self.candidate_score, -127, 127)
        require_range("the detector's threshold", self.threshold, *SCORE_RANGE)
        require_range("the detector's face_reach", self.face_reach, 0, MAX_REACH)
        require_range("the detector's miss_reach", self.miss_reach, 0, MAX_REACH)
        slope, intercept = self.calibration
        if not (0 < slope < 100 and abs(intercept) < 100):
            raise FfpError(f"a calibration is a positive slope and an intercept, not {self.calibration!r}")

    @cached_property
    def framing(self) -> Framing:
        """Of the check's crop."""
        assert self.check.preprocessing
        height, width, _ = self.check.input_shape
        return Framing.of_region(self.check.preprocessing.region, width, height)

    def find(self, grey: np.ndarray, threshold: int) -> list[Detection]:
        """The faces that score at least `threshold`, in the order in which they were checked."""
        if min(grey.shape) < MIN_SIDE:
            return []
        check = partial(self.check_square, grey)
        return self.faces_among(self.proposer.run(grey), check, check_limit(*grey.shape), threshold)

    def check_square(self, grey: np.ndarray, square: Square) -> np.ndarray:
        return self.check.run(normalise(self.framing.crop(square).sample(grey))[None])[0]

    def faces_among(
        self, maps: Sequence[np.ndarray], check: Callable[[Square], np.ndarray], checks: int, threshold: int
    ) -> list[Detection]:
        """`find`, given the proposer's maps, the check's outputs for any square, and the most checks to make."""
        candidates, faces = Candidates(maps, self.proposer.strides, self.candidate_score), []
        for _ in range(checks):
            if not candidates:
                break
            candidate = candidates.take_best()
            face = Detection.of(candidate, check(candidate.square))
            if face.score >= threshold:
                faces.append(face)
                centre, (width, height), reach = face.square.centre, face.size, self.face_reach
            else:  # those that would give much the same crop would fail too
                centre, width, height, reach = candidate.square.centre, candidate.side, candidate.side, self.miss_reach
            candidates.drop_inside(centre, (width * reach >> SHARE_BITS, height * reach >> SHARE_BITS))
        return faces

    def confidence(self, score: int) -> float:
        """The chance that a detection with this score is a face."""
        slope, intercept = self.calibration
        return (1 + math.tanh((slope * score / (1 << LOGIT_BITS) + intercept) / 2)) / 2

    def least_score(self, confidence: float) -> int:
        """The threshold that keeps the faces of at least this confidence."""
        lowest, highest = SCORE_RANGE
        return next((score for score in range(lowest, highest) if self.confidence(score) >= confidence), highest)
