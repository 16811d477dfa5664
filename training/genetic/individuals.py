"""What DEAP's operators work on, and the randomness that they draw."""

import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
from deap import base


class Loss(base.Fitness):
    weights = (-1.0,)


class Individual(np.ndarray):
    """A vector of genes with a fitness."""

    fitness: base.Fitness

    @classmethod
    def of(cls, genes: np.ndarray, fitness: base.Fitness) -> "Individual":
        individual = genes.view(cls)
        individual.fitness = fitness
        return individual

    def __deepcopy__(self, memo: dict | None) -> "Individual":
        return self.of(np.array(self), type(self.fitness)(self.fitness.values))


def individuals(genes: Iterable[np.ndarray], values: np.ndarray, kind: type[base.Fitness] = Loss) -> list[Individual]:
    """`values` has a row for each vector of genes, and a column for each objective."""
    return [Individual.of(own, kind(tuple(row))) for own, row in zip(genes, values.tolist(), strict=True)]


@contextmanager
def drawing_from(rng: np.random.Generator) -> Iterator[None]:
    """DEAP draws from Python's and NumPy's global generators. They are seeded here, and restored afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed := int(rng.integers(1 << 32)))
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
