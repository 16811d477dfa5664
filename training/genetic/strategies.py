"""Two ways to make the next generation of a network's weights. They have the methods of a DEAP strategy."""

import numpy as np
from deap import cma, tools

from training.genetic.genome import Genome
from training.genetic.individuals import Individual, drawing_from, individuals
from training.session import Arrays
from training.settings import Evolution


class Breeder:
    """The best of a generation become the parents, and every child is drawn from their whole gene pool.

    Mating all parents at once averages away the noise of a batch and the mutations that did nothing, which crossing
    pairs cannot: with a thousand genes that is the difference between learning and drifting.
    """

    def __init__(self, genome: Genome, settings: Evolution, saved: Arrays) -> None:
        self._genome, self._settings = genome, settings
        self._parents = saved.get("parents", genome.genes[None])

    @property
    def centre(self) -> np.ndarray:
        """Of the gene pool, in which better parents weigh more."""
        weights = np.arange(len(self._parents), 0, -1.0)
        return weights @ self._parents / weights.sum()

    def generate(self, rng: np.random.Generator, progress: float) -> np.ndarray:
        """Children in opposite pairs, so that the mutations alone pull the population nowhere."""
        count, deviation = self._settings.population, float(np.interp(progress, (0, 1), self._settings.mutation))
        noise = rng.standard_normal((-(-count // 2), len(self._genome.genes)), np.float32)
        noise *= np.maximum(self._genome.steps * deviation, 0.25)  # or narrow weights would never change
        centre = (self.centre * (1 - self._settings.decay * deviation)).astype(np.float32)
        return np.concatenate([centre + noise, centre - noise])[:count]

    def update(self, population: list[Individual]) -> None:
        self._parents = np.array(tools.selBest(population, self._settings.parents))

    def arrays(self) -> Arrays:
        return {"parents": self._parents}


class CovarianceAdaptation:
    """DEAP's CMA-ES, which learns which genes should mutate together. It suits up to a few hundred genes.

    It sets the size of its mutations itself, from the first of `Evolution.mutation`.
    """

    _STATE = ("centroid", "sigma", "pc", "ps", "C", "B", "BD", "diagD", "update_count")

    def __init__(self, genome: Genome, settings: Evolution, saved: Arrays) -> None:
        self._steps = genome.steps.astype(float)  # its unit for each gene
        self._strategy = cma.Strategy(
            genome.genes / self._steps, settings.mutation[0], lambda_=settings.population, mu=settings.parents
        )
        vars(self._strategy).update({name: saved[name][()] for name in self._STATE if name in saved})

    @property
    def centre(self) -> np.ndarray:
        return self._strategy.centroid * self._steps

    def generate(self, rng: np.random.Generator, progress: float) -> np.ndarray:
        with drawing_from(rng):
            return np.array(self._strategy.generate(np.asarray)) * self._steps

    def update(self, population: list[Individual]) -> None:
        losses = np.array([individual.fitness.values for individual in population])
        self._strategy.update(individuals(np.array(population) / self._steps, losses))

    def arrays(self) -> Arrays:
        return {name: np.asarray(getattr(self._strategy, name)) for name in self._STATE}
