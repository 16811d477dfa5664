"""The settings of each kind of training."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from training.data.jitter import Jitter

LINEAR_KNEE = 0.25  # a linear output's loss is quadratic up to this error and linear beyond, where labels may be wrong


@dataclass(frozen=True, kw_only=True)
class Objective:
    """The loss: over the heads, a weight times the cross-entropy (softmax) or the mean loss of an output."""

    head_weights: Mapping[str, float] = field(default_factory=dict)  # 1 for a head that is not named
    balance: float = 0.0  # 0 draws all examples equally often, 1 all classes

    def weight(self, head: str) -> float:
        return self.head_weights.get(head, 1.0)


@dataclass(frozen=True, kw_only=True)
class Descent:
    """A stage of gradient descent. The rates fall in a line to zero."""

    epochs: float
    min_steps: int = 1  # for data sets so small that an epoch is a step or two
    shards: int = 2  # of 64 examples a step; they may run side by side
    rate: float = 0.01
    matrix_rate: float = 0.03
    decay: float = 0.0
    last_layer_gain: float = 1.0  # on its rate: new outputs must move further than trained layers may
    jitter: Jitter | None = None
    final_jitter: float = 1.0  # the jitter's strength eases to this over the last third

    def scaled(self, length: float, batch: int = 1) -> "Descent":
        """With `length` times as many steps, each of `batch` times as many examples."""
        steps = max(round(self.min_steps * length), 1)
        return replace(self, epochs=self.epochs * length * batch, min_steps=steps, shards=self.shards * batch)


@dataclass(frozen=True, kw_only=True)
class Evolution:
    """A stage of the genetic algorithm."""

    generations: int
    population: int = 128
    parents: int = 32
    batch: int = 1024  # examples that a generation is scored on
    mutation: tuple[float, float] = (8.0, 2.0)  # its first and last deviation, for the largest layer's 8-bit weights
    decay: float = 0.0  # how much the gene pool shrinks in a generation, for each step of the mutation
    layers: int | None = None  # evolve only this many weighted layers, the last ones
