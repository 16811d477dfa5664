"""An ONNX file says neither what its classes are nor how to scale pixels. Labelled images can check both."""

import math
import shlex

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import log_softmax

from ffp.errors import FfpError
from training.importing.image_input import CENTRED, RAW, UNIT
from training.importing.reference import Reference

_DEVIATIONS = 3  # a difference of this many standard deviations is taken as more than luck
_MIN_GAIN = 0.1  # of accuracy, to doubt what the user has stated
_USUAL_SCALINGS = {
    UNIT: "--input-range 0 1",
    RAW: "--input-range 0 255",
    CENTRED: "--input-range -1 1",
    UNIT.standardised((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)): "--mean 0.485,0.456,0.406 --std 0.229,0.224,0.225",
}


def require_plausible_scaling(reference: Reference, pixels: np.ndarray, labels: np.ndarray, stated: bool) -> None:
    """Each scaling is judged with the order of classes that suits it best."""
    used = reference.traced.scaling
    if reference.traced.input.takes_bytes:
        return
    hits = {}
    usual = (scaling for scaling in _USUAL_SCALINGS if len(scaling.black) <= reference.traced.input.channels)
    for scaling in dict.fromkeys((used, *usual)):
        logits = np.nan_to_num(reference.logits(pixels, scaling), posinf=0, neginf=0)
        hits[scaling] = logits.argmax(axis=1) == _best_outputs(logits, labels)[labels]
    best = max(hits, key=lambda scaling: hits[scaling].sum())
    if _clearly_better(hits[best], hits[used], _MIN_GAIN if stated else 0):
        raise FfpError(
            f"the input's scaling looks wrong: the float network gets {hits[used].mean():.0%} of the calibration "
            f"images right with pixels {used}, and {hits[best].mean():.0%} with "
            f"{_USUAL_SCALINGS[best]}. State the scaling that it was trained with, or add --trust"
        )


def require_plausible_order(logits: np.ndarray, labels: np.ndarray, classes: tuple[str, ...], stated: bool) -> None:
    """An order that the user has stated stands unless the images refute it. Any other needs their support."""
    answers, outputs = logits.argmax(axis=1), _best_outputs(logits, labels)
    hits, best_hits = answers == labels, answers == outputs[labels]
    better = (
        f"the float network gets {hits.mean():.0%} of the calibration images right in that order, and "
        f"{best_hits.mean():.0%} with --classes {shlex.join(classes[label] for label in np.argsort(outputs))}"
    )
    if stated:
        if _clearly_better(best_hits, hits, _MIN_GAIN):
            raise FfpError(f"--classes looks out of order: {better}. Correct it, or add --trust")
    elif (outputs != np.arange(len(classes))).any() and _beats_chance(answers, outputs[labels]):
        raise FfpError(f"the outputs may not follow the data's classes in order: {better}. State their order")
    elif (
        (outputs != np.arange(len(classes))).any()
        or not _beats_chance(answers, labels)
        or len(set(labels)) < len(classes)
    ):
        raise FfpError(
            f"these images cannot confirm the order of the classes: the float network gets {hits.sum()} of "
            f"{len(hits)} right. Name its outputs in order with --classes, and check --input-range, --mean and --std"
        )


def _best_outputs(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each class, the output that suits it best. Scores tell even of a rare class that never comes first."""
    suitability = np.eye(logits.shape[1]) * 1e-9  # a class without images keeps its place if it can
    scores = log_softmax(logits, axis=1)
    for label in np.unique(labels):
        suitability[label] += scores[labels == label].mean(axis=0)
    return linear_sum_assignment(suitability, maximize=True)[1]


def _clearly_better(hits: np.ndarray, others: np.ndarray, min_gain: float) -> bool:
    gain = int(hits.sum() - others.sum())
    return gain > max(_DEVIATIONS * math.sqrt((hits != others).sum()), min_gain * len(hits))


def _beats_chance(answers: np.ndarray, labels: np.ndarray) -> bool:
    chance = float(np.mean(np.bincount(answers, minlength=labels.max() + 1)[labels]) / len(answers))
    excess = (answers == labels).sum() - chance * len(labels)
    return bool(excess > _DEVIATIONS * math.sqrt(len(labels) * chance * (1 - chance)))
