"""Sets a detector's two thresholds and its confidence, from what it finds in photos that it has not learned from."""

import cmath
import logging
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ffp.detector import Detection, Detector
from ffp.detector.detector import LOGIT_BITS, SCORE_RANGE
from ffp.detector.square import SUBPIXEL_BITS
from training.detector.photos import Mark, Photo
from training.progress import progress_of

DEFAULT_CONFIDENCE = 0.5
_LEAST_SIDE = 20  # a face 16 pixels wide; missing a smaller one is no fault
_VIEWS = ((0.75 + 0j, 1.0), (1.4 + 0j, 1.0), (cmath.rect(1, 0.5), 1.0), (1 + 0j, 0.2))  # a turn, and a gain
_DIM_NOISE = 2
_LOW_CANDIDATE_SCORE, _LOW_THRESHOLD = -32, -48  # to see what the thresholds would cost
_CANDIDATE_SCORES = range(_LOW_CANDIDATE_SCORE, 16)
_LOST_TO_CANDIDATE_SCORE = 0.005  # of the faces that would be found without it
_FEWEST_OF_A_KIND = 10  # true and false detections, to fit a confidence to

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tally:
    """The scores of a detector's true and false detections in some pictures."""

    true: np.ndarray
    false: np.ndarray
    faces: int
    pictures: int

    def found(self, threshold: int) -> int:
        return int((self.true >= threshold).sum())

    def summary(self, threshold: int) -> str:
        false = int((self.false >= threshold).sum())
        return f"{self.found(threshold)} of {self.faces} found, with {false} false boxes in {self.pictures} pictures"


def calibrated(detector: Detector, photos: Sequence[Photo]) -> tuple[Detector, str]:
    """The detector with its settings chosen, and how well it then does."""
    views = list(_views(photos))
    detector = replace(detector, candidate_score=_LOW_CANDIDATE_SCORE, calibration=(1.0, 0.0))
    everything = tally(detector, views, _LOW_THRESHOLD)
    if min(len(everything.true), len(everything.false)) >= _FEWEST_OF_A_KIND:
        detector = replace(detector, calibration=_logistic_fit(everything))
    else:
        log.warning("Too few held-out detections to calibrate on, so the confidence is the networks' own")
    detector = replace(detector, threshold=detector.least_score(DEFAULT_CONFIDENCE))

    def tally_with(candidate_score: int) -> Tally:
        return tally(replace(detector, candidate_score=candidate_score), views, detector.threshold)

    # Every candidate costs a check, so take the highest least score that loses hardly any face.
    needed = len(tally_with(_LOW_CANDIDATE_SCORE).true) * (1 - _LOST_TO_CANDIDATE_SCORE)
    too_high = bisect_left(_CANDIDATE_SCORES, True, lo=1, key=lambda score: len(tally_with(score).true) < needed)
    chosen = _CANDIDATE_SCORES[too_high - 1]
    return replace(detector, candidate_score=chosen), tally_with(chosen).summary(detector.threshold)


def _views(photos: Sequence[Photo]) -> Iterator[Photo]:
    """Each scene smaller, larger, tilted and dim. Close-ups are left out if possible: they offer no false faces."""
    rng = np.random.default_rng(0)
    for number, photo in enumerate([photo for photo in photos if not photo.is_close_up] or photos):
        height, width = photo.grey.shape
        corners = np.array([0, width, 1j * height, width + 1j * height])
        for turn, gain in _VIEWS:
            mirrored, turn = bool(rng.integers(2)), turn.conjugate() if number % 2 else turn
            placed = (-corners.conj() if mirrored else corners) * turn
            shift = -complex(placed.real.min(), placed.imag.min())
            blank = np.full(np.ceil([np.ptp(placed.imag), np.ptp(placed.real)]).astype(int), 128, np.uint8)
            grey = photo.drawn(turn, shift, mirrored, blank, smear=not turn.imag)
            if gain < 1:
                grey = np.rint(grey * gain + rng.normal(0, _DIM_NOISE, grey.shape)).clip(0, 255).astype(np.uint8)
            yield Photo(photo.name, grey, tuple(mark.moved(turn, shift, mirrored) for mark in photo.marks))


def tally(detector: Detector, photos: Sequence[Photo], threshold: int) -> Tally:
    true, false, faces = [], [], 0
    for photo in progress_of(photos, "Judging", "photos"):
        wanted = [mark for mark in photo.marks if not mark.doubtful and mark.side >= _LEAST_SIDE]
        allowed = [mark for mark in photo.marks if mark not in wanted]
        faces += len(wanted)
        for face in sorted(detector.find(photo.grey, threshold), key=lambda face: -face.score):
            if found := next((mark for mark in wanted if _is_on(face, mark)), None):
                wanted.remove(found)
                true.append(face.score)
            elif not any(_is_on(face, mark) or _is_within(face, mark) for mark in allowed):
                false.append(face.score)
    return Tally(np.array(true, int), np.array(false, int), faces, len(photos))


def _place(face: Detection) -> tuple[complex, float]:
    return complex(*face.square.centre) / (1 << SUBPIXEL_BITS), max(face.size) / (1 << SUBPIXEL_BITS)


def _is_on(face: Detection, mark: Mark) -> bool:
    centre, side = _place(face)
    return abs(centre - mark.centre) < 0.35 * mark.side and 0.55 < side / mark.side < 1.8


def _is_within(face: Detection, mark: Mark) -> bool:
    centre, side = _place(face)
    return abs(centre - mark.centre) < 0.7 * mark.side and side < 2.5 * mark.side


def _logistic_fit(found: Tally) -> tuple[float, float]:
    """The slope and intercept of the likeliest logistic curve, by Newton's method with Platt's softened labels."""
    true, false = len(found.true), len(found.false)
    logits = np.concatenate([found.true, found.false]).clip(*SCORE_RANGE) / (1 << LOGIT_BITS)
    labels = np.repeat([(true + 1) / (true + 2), 1 / (false + 2)], [true, false])
    design, line = np.column_stack([logits, np.ones_like(logits)]), np.zeros(2)
    for _ in range(50):
        chances = (1 + np.tanh(design @ line / 2)) / 2
        curvature = design.T @ (design * (chances * (1 - chances))[:, None]) + 1e-6 * np.eye(2)
        line += np.linalg.solve(curvature, design.T @ (labels - chances))
    return (round(float(line[0]), 4), round(float(line[1]), 4)) if 0.01 < line[0] < 50 else (1.0, 0.0)
