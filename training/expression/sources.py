"""The data that the commands `teacher` and `distil` both read, and what their files say of it."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ffp.errors import FfpError
from ffp.model_file import CLASSES
from ffp.network import Head, Network
from training.data.names import matching_class
from training.data.sources import Source
from training.data.split import split
from training.dataset import Dataset, outputs_of
from training.expression.faces import with_further_faces
from training.session import Session

_HOLD_OUT = 0.05


def read_faces(options: Namespace, reader: Network) -> tuple[Dataset, Dataset]:
    """The faces to train on, cut for `reader`, with the further ones among them; and those that are held out."""
    dataset = Source.of(options).training(reader)
    if len(dataset.class_names) < 2:
        raise FfpError(f"{options.data}: training needs at least two class folders")
    training, held_out = split(dataset, _HOLD_OUT, Session(seed=options.seed).rng("hold-out"))
    return with_further_faces(training, options.faces), held_out


def for_teacher(faces: Dataset, heads: Sequence[Head]) -> Dataset:
    """With the teacher's outputs as its targets, in their order and spelling. Those that it lacks are unknown."""
    classes = next(head.labels for head in heads if head.name == CLASSES)
    numbers = [matching_class(name, classes) for name in faces.class_names]
    if len(numbers) != len(classes) or set(numbers) != set(range(len(classes))):
        raise FfpError(
            f"the teacher's classes are {', '.join(classes)}, but the data's are {', '.join(faces.class_names)}"
        )
    numbering = np.array([*numbers, -1])
    respelled = tuple(classes[number] for number in numbering[:-1])
    own = outputs_of([replace(head, labels=respelled) if head.name == CLASSES else head for head in faces.heads])
    columns = [own.index(output) if output in own else -1 for output in outputs_of(heads)]
    targets = np.pad(faces.targets, ((0, 0), (0, 1)), constant_values=np.nan)[:, columns]
    return replace(faces, heads=tuple(heads), targets=targets, labels=numbering[faces.labels])


def notes_of(options: Namespace, training: Dataset) -> dict[str, Any]:
    return {
        "data": [path.name for path in (options.data, options.labels, *options.faces) if path],
        "examples": len(training),
        **{name: getattr(options, name) for name in ("seed", "length", "minutes")},
    }
