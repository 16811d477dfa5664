"""The data that the commands `teacher` and `distil` both read, and what their files say of it."""

from argparse import Namespace
from typing import Any

from ffp.errors import FfpError
from ffp.network import Network
from training.data.sources import Source
from training.data.split import split
from training.dataset import Dataset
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


def notes_of(options: Namespace, training: Dataset) -> dict[str, Any]:
    return {
        "data": [path.name for path in (options.data, options.labels, *options.faces) if path],
        "examples": len(training),
        **{name: getattr(options, name) for name in ("seed", "length", "minutes")},
    }
