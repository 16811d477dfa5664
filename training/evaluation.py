"""How well a network does on a data set, in integers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ffp.errors import FfpError
from ffp.heads import ACTION_UNITS, EYE_GAIN, EYES
from ffp.model_file import CLASSES
from ffp.network import Head, Network
from host.pipelines.eyes.geometry import NOMINAL_EYES
from training.data.names import matching_class
from training.dataset import Dataset, prepare

EYE_TOLERANCE = 0.10  # of the distance between the eyes

_CONFIDENCE_BINS = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, eq=False)
class Report:
    classes: tuple[str, ...]
    confusion: np.ndarray  # a row for each right class, a column for each answer
    calibration_error: float  # the mean gap between the top score and how often it is right
    unit_auc: dict[str, float]
    eyes_within_tolerance: float | None
    without_near_copies: "Report | None" = None
    left_out: dict[str, int] = field(default_factory=dict)  # examples, by the classes that the model lacks

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def recall(self) -> dict[str, float]:
        """Of each class that has examples."""
        rows = enumerate(zip(self.classes, self.confusion, strict=True))
        return {name: float(row[number] / row.sum()) for number, (name, row) in rows if row.any()}

    @property
    def mean_recall(self) -> float:
        return float(np.mean(list(self.recall.values())))

    def as_json(self) -> dict[str, Any]:
        return {
            "examples": int(self.confusion.sum()),
            "accuracy": self.accuracy,
            "mean_recall": self.mean_recall,
            "calibration_error": self.calibration_error,
            "classes": self.classes,
            "recall": self.recall,
            "confusion": self.confusion.tolist(),
            "left_out": self.left_out,
            "action_unit_auc": self.unit_auc,
            "eyes_within_tolerance": self.eyes_within_tolerance,
            "without_near_copies": self.without_near_copies and self.without_near_copies.as_json(),
        }

    def summary(self) -> str:
        return f"accuracy {self.accuracy:.1%}, mean recall {self.mean_recall:.1%}, on {self.confusion.sum()} examples"

    def as_text(self) -> str:
        lines = [f"All: {self.summary()}"]
        if self.without_near_copies:
            lines.append(f"Without near copies of training images: {self.without_near_copies.summary()}")
        lines.append(f"Calibration error: {self.calibration_error:.1%}")
        if self.unit_auc:
            lines.append("AUC: " + ", ".join(f"{unit} {auc:.2f}" for unit, auc in self.unit_auc.items()))
        if self.eyes_within_tolerance is not None:
            lines.append(f"Both eyes within {EYE_TOLERANCE} eye distances: {self.eyes_within_tolerance:.1%}")
        recall = self.recall
        table = [["", *self.classes, "recall"]] + [
            [name, *map(str, row), f"{recall[name]:.1%}" if name in recall else "-"]
            for name, row in zip(self.classes, self.confusion, strict=True)
        ]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines += ["", "Confusion matrix (a row for each right class, a column for each answer):"]
        return "\n".join(lines + ["  ".join(map(str.rjust, row, widths)) for row in table])


def evaluate(network: Network, dataset: Dataset, copies: np.ndarray | None = None) -> Report:
    """`copies` marks the examples that have a near copy among the training images."""
    scores = network.scores(network.run(prepare(network, dataset.inputs)))
    classes = next(head.labels for head in network.heads if head.name == CLASSES)
    report = replace(report_of(network.heads, dataset, scores), left_out=unknown_classes(dataset, classes))
    if copies is not None and copies.any() and (class_numbers(dataset, classes)[~copies] >= 0).any():
        rest = report_of(network.heads, dataset[~copies], {name: values[~copies] for name, values in scores.items()})
        return replace(report, without_near_copies=rest)
    return report


def class_numbers(dataset: Dataset, classes: tuple[str, ...]) -> np.ndarray:
    """The data set's labels, numbered as in a model's `classes`. A class that the model lacks becomes -1."""
    numbers = [matching_class(name, classes) for name in dataset.class_names]
    if numbers and all(number is None for number in numbers):
        by_number = dataset.class_names[0].isdecimal()
        advice = ". Data sets number their classes in different orders, so give the folders these names" * by_number
        raise FfpError(
            f"the model has no class {dataset.class_names[0]!r}; its classes are {', '.join(classes)}{advice}"
        )
    return np.array([*(-1 if number is None else number for number in numbers), -1])[dataset.labels]


def unknown_classes(dataset: Dataset, classes: tuple[str, ...]) -> dict[str, int]:
    """The data set's classes that a model lacks, with the number of examples of each. It warns of each."""
    unknown = dataset.labels[(dataset.labels >= 0) & (class_numbers(dataset, classes) < 0)]
    counts = {dataset.class_names[label]: int(count) for label, count in enumerate(np.bincount(unknown)) if count}
    for name, count in counts.items():
        log.warning("The model has no class %r, so its %d examples are left out of the scores", name, count)
    return counts


def auc(scores: np.ndarray, targets: np.ndarray) -> float | None:
    """The chance that a present example (a target of a half or more) outscores an absent one; None without both."""
    present, absent = scores[targets >= 0.5], np.sort(scores[targets < 0.5])
    if not (present.size and absent.size):
        return None
    beaten = np.searchsorted(absent, present, "left") + np.searchsorted(absent, present, "right")
    return float(beaten.mean() / 2 / absent.size)


def report_of(heads: Sequence[Head], dataset: Dataset, scores: dict[str, np.ndarray]) -> Report:
    labels = {head.name: head.labels for head in heads}
    right = class_numbers(dataset, labels[CLASSES])
    clear = right >= 0
    if not clear.any():
        raise FfpError("no example has a clear class to score against")
    answers, confidence = scores[CLASSES][clear].argmax(axis=1), scores[CLASSES][clear].max(axis=1)
    confusion = np.zeros((len(labels[CLASSES]),) * 2, int)
    np.add.at(confusion, (right[clear], answers), 1)
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return Report(
        classes=labels[CLASSES],
        confusion=confusion,
        calibration_error=float(np.abs(np.bincount(bins, confidence - (answers == right[clear]))).sum() / len(bins)),
        unit_auc=_unit_auc(dataset, labels.get(ACTION_UNITS, ()), scores),
        eyes_within_tolerance=_eyes_within_tolerance(dataset, scores),
    )


def _unit_auc(dataset: Dataset, units: tuple[str, ...], scores: dict[str, np.ndarray]) -> dict[str, float]:
    labelled = dataset.labels_of(ACTION_UNITS)
    areas = {
        unit: auc(scores[ACTION_UNITS][:, column], dataset.targets_of(ACTION_UNITS)[:, labelled.index(unit)])
        for column, unit in enumerate(units)
        if unit in labelled
    }
    return {unit: area for unit, area in areas.items() if area is not None}


def _eyes_within_tolerance(dataset: Dataset, scores: dict[str, np.ndarray]) -> float | None:
    if EYES not in dataset.heads or EYES.name not in scores:
        return None
    known = ~np.isnan(dataset.targets_of(EYES.name)).any(axis=1)
    marked, found = (
        (values[known] / EYE_GAIN + NOMINAL_EYES).reshape(-1, 2, 2)
        for values in (dataset.targets_of(EYES.name), scores[EYES.name])
    )
    errors, spacing = (
        np.linalg.norm(found - marked, axis=2).max(axis=1),
        np.linalg.norm(marked[:, 0] - marked[:, 1], axis=1),
    )
    return float(np.mean(errors <= EYE_TOLERANCE * spacing)) if known.any() else None
