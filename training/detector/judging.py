"""Sets a detector's thresholds, grouping and confidence, from what it finds in photos that it has not learned from."""

import cmath
import logging
import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ffp.detector import Detector
from ffp.detector.detector import LOGIT_BITS, MAX_REACH, SCORE_RANGE
from training.detector.photos import Photo
from training.detector.tally import FALSE_BOX_COST, Picture, Tally, count_faces, tally
from training.genetic.choices import POPULATION, Choices, best_choices
from training.progress import progress_of
from training.session import Session, Stage

DEFAULT_CONFIDENCE = FALSE_BOX_COST / (FALSE_BOX_COST + 1)  # above this, a box gains more than it risks
GENERATIONS = 20

_VIEWS = ((0.75 + 0j, 1.0), (1.4 + 0j, 1.0), (cmath.rect(1, 0.5), 1.0), (1 + 0j, 0.2))  # a turn, and a gain
_DIM_NOISE = 2
_LOW_CANDIDATE_SCORE, _LOW_THRESHOLD = -32, -48  # to see what the thresholds would cost
_CANDIDATE_SCORES = range(_LOW_CANDIDATE_SCORE, 16)
_LOST_TO_CANDIDATE_SCORE = 0.005  # of the faces that would be found without it
_FEWEST_OF_A_KIND = 10  # true and false detections, to fit a confidence to
_FEWEST_TO_EVOLVE_ON = 200  # faces in each half of the pictures; with fewer, a win would be luck

# The settings that evolve, each with its least and greatest value and the deviation of its mutations.
_GENES = {
    "candidate_score": (_LOW_CANDIDATE_SCORE, 48, 4),
    "threshold": (*SCORE_RANGE, 4),
    "face_reach": (0, MAX_REACH, 24),
    "miss_reach": (0, MAX_REACH, 24),
}

log = logging.getLogger(__name__)


def calibrated(detector: Detector, photos: Sequence[Photo], session: Session) -> tuple[Detector, str, dict[str, Any]]:
    """The detector with its settings chosen, how well it then does, and how the two ways of choosing compared.

    A rule and the genetic algorithm each choose on one half of the scenes, and the other half decides between them.
    """
    pictures = [Picture(view, detector) for view in progress_of(_views(photos), "Proposing", "pictures")]
    run = 2 * len(_VIEWS)  # of one half's pictures: all views of a photo, and a tilt each way
    seen, unseen = ([each for at, each in enumerate(pictures) if at // run % 2 == half] for half in (0, 1))
    comparison: dict[str, Any] = {"kept": "rule"}
    if min(count_faces(seen), count_faces(unseen)) >= _FEWEST_TO_EVOLVE_ON:
        rivals = {"rule": _by_rule(detector, seen)}
        rivals["evolved"] = _evolved(rivals["rule"], seen, session)
        tallies = {name: tally(rival, unseen) for name, rival in rivals.items()}
        comparison["kept"] = max(tallies, key=lambda name: tallies[name].merit)
        for name, rival in rivals.items():
            settings = {gene: getattr(rival, gene) for gene in _GENES}
            comparison[name] = settings | {"unseen": str(tallies[name]), "merit": round(tallies[name].merit, 1)}
            log.info("%s: %s", name.capitalize(), comparison[name])
    is_evolved = comparison["kept"] == "evolved"
    chosen = _default_at_threshold(rivals["evolved"], pictures) if is_evolved else _by_rule(detector, pictures)
    log.info("Kept: %s", comparison["kept"])
    return chosen, str(tally(chosen, pictures)), comparison


def _with_confidence(detector: Detector, pictures: Sequence[Picture]) -> Detector:
    everything = tally(replace(detector, candidate_score=_LOW_CANDIDATE_SCORE, threshold=_LOW_THRESHOLD), pictures)
    if min(len(everything.true), len(everything.false)) >= _FEWEST_OF_A_KIND:
        return replace(detector, calibration=_logistic_fit(everything))
    log.warning("Too few held-out detections to calibrate on, so the confidence is the networks' own")
    return replace(detector, calibration=(1.0, 0.0))


def _default_at_threshold(detector: Detector, pictures: Sequence[Picture]) -> Detector:
    """The best threshold lies where a box gains as much as it risks, so its confidence is the default one."""
    slope, _ = _with_confidence(detector, pictures).calibration
    intercept = math.log(FALSE_BOX_COST) - slope * (detector.threshold - 0.5) / (1 << LOGIT_BITS)
    return replace(detector, calibration=(slope, round(intercept, 4)))


def _by_rule(detector: Detector, pictures: Sequence[Picture]) -> Detector:
    """The usual grouping, the default confidence, and the highest score for a candidate that loses hardly a face."""
    usual = replace(detector, face_reach=Detector.face_reach, miss_reach=Detector.miss_reach)
    detector = _with_confidence(usual, pictures)
    detector = replace(detector, threshold=detector.least_score(DEFAULT_CONFIDENCE))

    def found_with(candidate_score: int) -> int:
        return len(tally(replace(detector, candidate_score=candidate_score), pictures).true)

    needed = found_with(_LOW_CANDIDATE_SCORE) * (1 - _LOST_TO_CANDIDATE_SCORE)
    too_high = bisect_left(_CANDIDATE_SCORES, True, lo=1, key=lambda score: found_with(score) < needed)
    return replace(detector, candidate_score=_CANDIDATE_SCORES[too_high - 1])


def _evolved(start: Detector, pictures: Sequence[Picture], session: Session) -> Detector:
    def with_genes(genes: np.ndarray) -> Detector:
        return replace(start, **dict(zip(_GENES, genes.tolist(), strict=True)))

    low, high, deviation = np.array(list(_GENES.values())).T
    own = np.array([getattr(start, gene) for gene in _GENES])
    others = own + 2 * deviation * session.rng("detector's founders").standard_normal((POPULATION - 1, len(own)))
    choices = Choices(
        judge=lambda genes: (tally(with_genes(genes), pictures).merit,),
        objectives={"merit": 1.0},
        low=low,
        high=high,
        deviation=deviation,
        founders=[own, *others],
    )
    return with_genes(best_choices(choices, Stage(session, "Thresholds and grouping", GENERATIONS, GENERATIONS))[0])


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
