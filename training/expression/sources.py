"""The data that the commands `teacher` and `distil` both read, and what their files say of it."""

import logging
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ffp.errors import FfpError
from ffp.model_file import CLASSES
from ffp.network import Head, Network
from training.data.names import matching_class
from training.data.sources import Source, data_names
from training.data.split import split
from training.dataset import Dataset, outputs_of
from training.evaluation import class_numbers
from training.expression.faces import with_further_faces
from training.session import Session

_HOLD_OUT = 0.05

log = logging.getLogger(__name__)


def read_faces(options: Namespace, reader: Network, taught: Sequence[Head] = ()) -> tuple[Dataset, Dataset]:
    """The faces to train on, cut for `reader`, with the further ones among them; and those that are held out.

    Their targets are those of the heads that a teacher has `taught`, or else whatever the data has.
    """
    dataset = Source.of(options).training(reader)
    if len(dataset.class_names) < 2:
        raise FfpError(f"{options.data}: training needs at least two class folders")
    if taught:
        dataset = for_teacher(dataset, taught)
    training, held_out = split(dataset, _HOLD_OUT, Session(seed=options.seed).rng("hold-out"))
    return with_further_faces(training, options.faces), held_out


def for_teacher(faces: Dataset, heads: Sequence[Head]) -> Dataset:
    """With a target for each output of the teacher's `heads`, which is unknown if the faces have no such label."""
    classes = next(head.labels for head in heads if head.name == CLASSES)
    numbers = [number for name in faces.class_names if (number := matching_class(name, classes)) is not None]
    if not (len(faces.class_names) == len(set(numbers)) == len(classes)):
        raise FfpError(
            f"the teacher's classes are {', '.join(classes)}, but the data's are {', '.join(faces.class_names)}"
        )
    respelled = tuple(classes[number] for number in numbers)
    given = outputs_of([replace(head, labels=respelled) if head.name == CLASSES else head for head in faces.heads])
    taught = outputs_of(heads)
    if unused := [label for head, label in given if (head, label) not in taught]:
        log.warning("The teacher has no output for %s, so those labels are not used", ", ".join(unused))
    targets = np.full((len(faces), len(taught)), np.nan, np.float32)
    for column, output in enumerate(taught):
        if output in given:
            targets[:, column] = faces.targets[:, given.index(output)]
    return replace(faces, heads=tuple(heads), targets=targets, labels=class_numbers(faces, classes))


def notes_of(options: Namespace, training: Dataset) -> dict[str, Any]:
    return {
        "data": data_names(options.data, options.labels, *options.faces),
        "examples": len(training),
        **{name: getattr(options, name) for name in ("seed", "length", "minutes")},
    }
