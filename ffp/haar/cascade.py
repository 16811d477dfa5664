"""A cascade in integers. Its trees are written as chains of stumps."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ffp.errors import FfpError, require_range

THRESHOLD_BITS = 18
THRESHOLD_FRACTION_BITS = 16
VOTE_BITS = 14
SCORE_BITS = 20
NORM_DROPPED_BITS = 4
LIMIT_SHIFT = THRESHOLD_FRACTION_BITS - NORM_DROPPED_BITS + 1  # the norm counts half steps
MIN_DEVIATION = 10  # a window whose pixels deviate no more than this is flat, and never a face

MIN_WINDOW, MAX_WINDOW = 3, 127
MAX_STUMPS = 1 << 16
MAX_RECTANGLES = 3
MAX_WEIGHT = 64
LBP_CODES = 256


class Precision(NamedTuple):
    """The widths of a cascade's signed integers."""

    threshold_bits: int
    threshold_fraction_bits: int
    vote_bits: int
    score_bits: int

    @property
    def limit_shift(self) -> int:
        return LIMIT_SHIFT + self.threshold_fraction_bits - THRESHOLD_FRACTION_BITS


GATEWARE = Precision(THRESHOLD_BITS, THRESHOLD_FRACTION_BITS, VOTE_BITS, SCORE_BITS)
SOFTWARE = Precision(32, 24, 48, 48)  # for cascades that the gateware cannot run


class FeatureKind(StrEnum):
    """What a feature makes of its rectangles."""

    UPRIGHT = "upright"  # the weighted sum of their pixels
    TILTED = "tilted"  # the same, with each rectangle turned 45 degrees clockwise about its corner (x, y)
    LBP = "LBP"  # the one rectangle is the first of 3x3 cells, and a code has a bit for each cell around the middle


class Rectangle(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    weight: int

    def corners(self, kind: FeatureKind) -> list[tuple[int, int]]:
        """Where a feature reads the integral image: four points that count + - - +, or LBP's 4x4 grid by rows."""
        x, y, width, height, _ = self
        if kind is FeatureKind.TILTED:
            return [(x, y), (x + width, y + width), (x - height, y + height), (x + width - height, y + width + height)]
        lines = range(4 if kind is FeatureKind.LBP else 2)
        return [(x + column * width, y + row * height) for row in lines for column in lines]


class Stump(NamedTuple):
    """Adds `vote` to its stage's score if the weighted sum is at most (threshold x the norm) >> the limit shift.

    An LBP stump has no threshold: it votes if the feature's code numbers a set bit of `codes`.
    If a stump `gates` the next, that one can vote only when this one does.
    """

    rectangles: tuple[Rectangle, ...]
    threshold: int
    vote: int
    gates: bool = False
    kind: FeatureKind = FeatureKind.UPRIGHT
    codes: int = 0


class Stage(NamedTuple):
    """A window passes if `bias` plus the votes is not negative."""

    stumps: tuple[Stump, ...]
    bias: int


def _require_signed(name: str, value: int, bits: int) -> None:
    require_range(name, value, -(1 << bits - 1), (1 << bits - 1) - 1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Cascade:
    """A window's spread is (area x sum of squares - sum ** 2) >> 2 x NORM_DROPPED_BITS, over the window inset by
    one pixel. Its norm is 2 x floor(sqrt(spread)) + 1: the middle of the step that the root lies in.
    """

    window: tuple[int, int]  # width, height
    stages: tuple[Stage, ...]
    notice: str = ""  # the licence text that must go with every binary form
    precision: Precision = GATEWARE

    def __post_init__(self) -> None:
        for side in self.window:
            require_range("a side of the window", side, MIN_WINDOW, MAX_WINDOW)
        require_range("the number of stumps", len(self.stumps), 1, MAX_STUMPS)
        for stage in self.stages:
            require_range("the number of stumps in a stage", len(stage.stumps), 1, MAX_STUMPS)
            if stage.stumps[-1].gates:
                raise FfpError("a stage's last stump has no stump to gate")
            for limit in (min, max):
                score = stage.bias + sum(limit(stump.vote, 0) for stump in stage.stumps)
                _require_signed("a score", score, self.precision.score_bits)
        for stump in self.stumps:
            _require_signed("a stump's threshold", stump.threshold, self.precision.threshold_bits)
            _require_signed("a stump's vote", stump.vote, self.precision.vote_bits)
            require_range("the number of rectangles in a feature", len(stump.rectangles), 1, MAX_RECTANGLES)
        for rectangle, kind in {(part, stump.kind) for stump in self.stumps for part in stump.rectangles}:
            self._require_inside(rectangle, kind)
            require_range("the size of a rectangle's weight", abs(rectangle.weight), 1, MAX_WEIGHT)
        if FeatureKind.LBP in self.kinds and len(self.kinds) > 1:
            raise FfpError("a cascade cannot mix LBP features with Haar features")

    def _require_inside(self, rectangle: Rectangle, kind: FeatureKind) -> None:
        right, bottom = self.window
        inside = all(0 <= x <= right and 0 <= y <= bottom for x, y in rectangle.corners(kind))
        if not inside or min(rectangle.width, rectangle.height) < 1:
            numbers = " ".join(map(str, rectangle[:4]))
            raise FfpError(f"the {kind} rectangle {numbers} does not lie in the {self.window} window")

    @cached_property
    def stumps(self) -> tuple[Stump, ...]:
        return tuple(stump for stage in self.stages for stump in stage.stumps)

    @cached_property
    def kinds(self) -> frozenset[FeatureKind]:
        return frozenset(stump.kind for stump in self.stumps)

    @cached_property
    def has_trees(self) -> bool:
        return any(stump.gates for stump in self.stumps)

    @property
    def inner_area(self) -> int:
        return (self.window[0] - 2) * (self.window[1] - 2)

    @property
    def flat_limit(self) -> int:
        """The largest spread of a flat window."""
        return (MIN_DEVIATION * self.inner_area) ** 2 >> 2 * NORM_DROPPED_BITS

    @cached_property
    def feature_bits(self) -> int:
        """The signed width that holds every upright feature. Integral images may wrap at this width."""
        largest = 0
        for rectangles in {stump.rectangles for stump in self.stumps}:
            weights = np.zeros(self.window, int)
            for x, y, width, height, weight in rectangles:
                weights[x : x + width, y : y + height] += weight
            largest = max(largest, int(weights.clip(min=0).sum()), int(-weights.clip(max=0).sum()))
        return (255 * largest).bit_length() + 1
