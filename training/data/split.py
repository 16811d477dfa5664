"""Holding examples out of training, and finding near copies that would flatter the score."""

import logging
import re

import cv2
import numpy as np

from ffp.errors import FfpError
from training.dataset import Dataset

NEAR_COPY_CORRELATION = 0.95

_THUMBNAIL = 12
_BATCH = 256
_LISTED_COPIES = 5

log = logging.getLogger(__name__)


def people_of(dataset: Dataset, pattern: str) -> np.ndarray:
    """Whom each image shows: the pattern's first group (or its whole match) in the image's path."""
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise FfpError(f"--person {pattern!r} is not a regular expression: {error}") from None
    people = []
    for name in dataset.names:
        match = expression.search(name)
        if match is None:
            raise FfpError(f"{name}: the pattern {pattern!r} finds no person in this name")
        people.append(match[min(expression.groups, 1)] or "")
    return np.array(people)


def split(
    dataset: Dataset, share: float, rng: np.random.Generator, people: np.ndarray | None = None
) -> tuple[Dataset, Dataset]:
    """The examples to train on, and those to score on, which are no near copies of the first."""
    held = hold_out(dataset, share, rng, people)
    training, held_out = dataset[~held], dataset[held]
    log.info("%d classes; %d examples to train on, %d held out", len(dataset.class_names), len(training), len(held_out))
    if people is not None:
        log.info("%d of %d people are held out", len(set(people[held])), len(set(people)))

    originals = near_copies(held_out.inputs, training.inputs)
    copies = np.flatnonzero(originals >= 0)
    if copies.size:
        most = copies.size > len(held_out) / 2
        outcome = "so the held-out score flatters the model" if most else "and are not scored"
        log.warning("%d held-out examples have a near copy among the training examples, %s:", copies.size, outcome)
        for row in copies[:_LISTED_COPIES]:
            log.warning("  %s is like %s", held_out.names[row], training.names[originals[row]])
        held_out = held_out if most else held_out[originals < 0]
    return training, held_out


def hold_out(dataset: Dataset, share: float, rng: np.random.Generator, people: np.ndarray | None = None) -> np.ndarray:
    """Marks about `share` of the examples: of each class, or whole people. Every class keeps some for training."""
    held = np.zeros(len(dataset), bool)
    if people is None:
        for label in np.unique(dataset.labels):
            rows = np.flatnonzero(dataset.labels == label)
            held[rng.permutation(rows)[: min(round(share * len(rows)), len(rows) - 1)]] = True
        return held
    left = np.bincount(dataset.labels + 1)
    present = left > 0
    for person in rng.permutation(np.unique(people)):
        if held.sum() >= share * len(dataset):
            break
        rows = people == person
        after = left - np.bincount(dataset.labels[rows] + 1, minlength=len(left))
        if after[present].all():
            held, left = held | rows, after
    if share and not held.any():
        raise FfpError("no person can be held out without emptying a class: give each class at least two people")
    return held


def near_copies(images: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each image, the row of `others` that is nearly the same picture, mirrored or not; or -1."""
    found = np.full(len(images), -1)
    if not len(others):
        return found
    references = _thumbnails(others).T
    for start in range(0, len(images), _BATCH):
        batch = images[start : start + _BATCH]
        correlations = np.maximum(_thumbnails(batch) @ references, _thumbnails(batch[:, :, ::-1]) @ references)
        close = correlations.max(axis=1) >= NEAR_COPY_CORRELATION
        found[start : start + _BATCH] = np.where(close, correlations.argmax(axis=1), -1)
    return found


def _thumbnails(images: np.ndarray) -> np.ndarray:
    size = (_THUMBNAIL, _THUMBNAIL)
    rows = np.array([cv2.resize(image, size, interpolation=cv2.INTER_AREA).ravel() for image in images], np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)
