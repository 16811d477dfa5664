"""Examples and their targets, in the form that every trainer takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ffp.crop import Preprocessing
from ffp.errors import FfpError
from ffp.model_file import CLASSES
from ffp.network import Head, Network

_BATCH = 256


def head_columns(heads: Sequence[Head]) -> dict[str, slice]:
    """Where each head lies in a row of outputs or targets."""
    ends = np.cumsum([len(head.labels) for head in heads]).tolist()
    return {head.name: slice(end - len(head.labels), end) for head, end in zip(heads, ends, strict=True)}


def outputs_of(heads: Sequence[Head]) -> list[tuple[str, str]]:
    """The head and the label of each column."""
    return [(head.name, label) for head in heads for label in head.labels]


def prepare(network: Network, inputs: np.ndarray) -> np.ndarray:
    """What `network.run` takes for these crops or raw vectors."""
    return prepared(network.preprocessing, inputs)


def prepared(preprocessing: Preprocessing | None, inputs: np.ndarray) -> np.ndarray:
    if preprocessing is None or not len(inputs):
        return inputs
    batches = range(0, len(inputs), _BATCH)
    return np.concatenate([preprocessing.prepare(inputs[start : start + _BATCH]) for start in batches])


class Examples(Protocol):
    """What gradient descent draws from: a `Dataset`, or one whose pictures are made only when they are asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: np.ndarray) -> "Dataset": ...

    def chances(self, balance: float) -> np.ndarray: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    inputs: np.ndarray  # grey crops of the network's input size, not yet normalised; or raw vectors of signed bytes
    heads: tuple[Head, ...]
    targets: np.ndarray  # a column for each label of each head; NaN is unknown and costs nothing
    labels: np.ndarray  # the right class, or -1 where there is no clear one
    names: np.ndarray  # for messages

    def __post_init__(self) -> None:
        expected = (len(self.inputs), sum(len(head.labels) for head in self.heads))
        if self.targets.shape != expected or not len(self.labels) == len(self.names) == len(self.inputs):
            raise FfpError(
                f"expected targets of shape {expected} and a label and a name for each input, "
                f"not {self.targets.shape}, {len(self.labels)} labels and {len(self.names)} names"
            )

    @classmethod
    def of_classes(
        cls, inputs: np.ndarray, labels: np.ndarray, class_names: Sequence[str], names: Sequence[str] | None = None
    ) -> "Dataset":
        return cls(
            inputs=inputs,
            heads=(Head(name=CLASSES, labels=tuple(class_names)),),
            targets=(labels[:, None] == np.arange(len(class_names))).astype(np.float32),
            labels=labels,
            names=np.array([f"example {number}" for number in range(len(inputs))] if names is None else names),
        )

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: np.ndarray | slice) -> "Dataset":
        return replace(
            self, inputs=self.inputs[rows], targets=self.targets[rows], labels=self.labels[rows], names=self.names[rows]
        )

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.labels_of(CLASSES)

    def class_counts(self) -> str:
        """Each class with its number of examples, for the user to check."""
        counts = np.bincount(self.labels + 1, minlength=len(self.class_names) + 1)
        listed = [f"{name!r} {count:,}" for name, count in zip(self.class_names, counts[1:], strict=True)]
        return ", ".join(listed + ([f"and {counts[0]:,} with no clear class"] if counts[0] else []))

    def labels_of(self, name: str) -> tuple[str, ...]:
        return next((head.labels for head in self.heads if head.name == name), ())

    def targets_of(self, head: str) -> np.ndarray:
        return self.targets[:, head_columns(self.heads)[head]]

    def with_head(self, head: Head, targets: np.ndarray) -> "Dataset":
        return replace(self, heads=(*self.heads, head), targets=np.hstack([self.targets, targets], dtype=np.float32))

    def without_labels(self) -> "Dataset":
        return replace(self, heads=(), targets=self.targets[:, :0], labels=np.full(len(self), -1))

    def chances(self, balance: float) -> np.ndarray:
        """How likely each example is to be drawn. A balance of 0 treats all examples alike, and 1 all classes."""
        chances = np.ones(len(self))
        if self.class_names:
            targets = self.targets_of(CLASSES)
            known = ~np.isnan(targets).any(axis=1)
            top = targets[known].argmax(axis=1)
            chances[known] = (np.bincount(top)[top] / max(len(top), 1) * len(self.class_names)) ** -balance
        return chances / chances.sum()
