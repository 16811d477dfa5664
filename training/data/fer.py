"""FER2013's `fer2013.csv`, with the votes of FER+'s `fer2013new.csv` if that lies beside it."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from ffp.errors import FfpError
from host.media.tables import Row, read_table
from training.dataset import Dataset
from training.progress import progress_of

IMAGES, VOTES = "fer2013.csv", "fer2013new.csv"
SIDE = 48
EXPRESSIONS = ("neutral", "happy", "sad", "fear", "surprise", "disgust", "anger")
TRAINING, TEST = "training", "publictest"

_FER2013_ORDER = ("anger", "disgust", "fear", "happy", "sad", "surprise", "neutral")
_VOTE_COLUMNS = ("neutral", "happiness", "sadness", "fear", "surprise", "disgust", "anger", "contempt", "unknown", "nf")
_VOTE_POWER = 1.5  # a lone vote is more often a slip than an opinion, so the majority counts for more


def read_fer(path: Path) -> tuple[Dataset, np.ndarray]:
    """Every row of the file, and its usage: 'training', 'publictest' or 'privatetest'."""
    images, labels, usages = [], [], []
    for row in progress_of(read_table(path, ("emotion", "pixels")), "Reading", "faces"):
        if not row.blank:
            if not {"emotion", "pixels"} <= row.cells.keys():
                raise FfpError(f"{path}: FER2013 has the columns emotion, pixels and Usage")
            images.append(_pixels(row))
            labels.append(_label(row))
            usages.append(_usage(row))
    if not images:
        raise FfpError(f"{path}: the file has no faces")
    names = [f"fer{number:07}.png" for number in range(len(images))]
    dataset = Dataset.of_classes(np.stack(images), np.array(labels), EXPRESSIONS, names)
    if path.with_name(VOTES).exists():
        dataset = _with_votes(dataset, path.with_name(VOTES), usages)
    return dataset, np.array(usages)


def _pixels(row: Row) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="error"):  # older NumPy only warns of text that is no number
            values = np.fromstring(row.cells["pixels"], np.int64, sep=" ")
    except (ValueError, DeprecationWarning):
        raise row.error("pixels must be whole numbers with spaces between them") from None
    if values.size != SIDE * SIDE:
        raise row.error(f"a face has {SIDE * SIDE} pixels, not {values.size}: is the file cut short?")
    if values.min() < 0 or values.max() > 255:
        raise row.error("pixels must lie from 0 to 255")
    return values.astype(np.uint8).reshape(SIDE, SIDE)


def _label(row: Row) -> int:
    number = row.number("emotion", 0, len(_FER2013_ORDER) - 1)
    if not number.is_integer():
        raise row.error(f"emotion must be a whole number, not {row.cells['emotion']!r}")
    return EXPRESSIONS.index(_FER2013_ORDER[int(number)])


def _usage(row: Row) -> str:
    usage = row.cells.get("usage", TRAINING).lower()
    if usage not in (TRAINING, TEST, "privatetest"):
        raise row.error(f"Usage must be Training, PublicTest or PrivateTest, not {row.cells['usage'][:40]!r}")
    return usage


def _with_votes(dataset: Dataset, path: Path, usages: list[str]) -> Dataset:
    rows = [row for row in read_table(path, _VOTE_COLUMNS) if not row.blank]
    if len(rows) != len(dataset):
        raise FfpError(f"{path}: {len(rows)} rows of votes for {len(dataset)} faces; the files must match row for row")
    if missing := [name for name in _VOTE_COLUMNS if name not in rows[0].cells]:
        raise FfpError(f"{path}: the column {missing[0]!r} is missing")
    for row, usage, name in zip(rows, usages, dataset.names, strict=True):
        if ("usage" in row.cells and _usage(row) != usage) or row.cells.get("image_name", "") not in ("", name):
            raise row.error(f"expected the {usage} face {name}; the files must match row for row, unsorted")
    votes = np.nan_to_num([[row.number(name, 0, 1000) for name in _VOTE_COLUMNS] for row in rows])
    half, votes = votes.sum(axis=1) / 2, votes[:, : len(EXPRESSIONS)]
    usable = votes.sum(axis=1) > half  # the rest are contempt, unreadable or no face
    targets = np.full(votes.shape, np.nan, np.float32)
    targets[usable] = votes[usable] ** _VOTE_POWER / (votes[usable] ** _VOTE_POWER).sum(axis=1, keepdims=True)
    return replace(dataset, targets=targets, labels=np.where(votes.max(axis=1) > half, votes.argmax(axis=1), -1))
