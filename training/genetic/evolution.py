"""A breeder genetic algorithm over integer weights, on DEAP.

Each generation is scored on a fresh batch, its best members become the parents, and every child is drawn from their
whole gene pool. Mating all parents at once averages away the noise of a batch and the mutations that did nothing,
which crossing pairs cannot: with a thousand genes that is the difference between learning and drifting.
"""

from collections.abc import Sequence

import numpy as np
from deap import base, tools

from ffp.errors import FfpError, require_range
from ffp.network import Network
from training.dataset import Dataset
from training.genetic.fitness import Fitness
from training.genetic.genome import Genome
from training.session import Session, Stage
from training.settings import Evolution, Objective


class _Loss(base.Fitness):
    weights = (-1.0,)


class Individual:
    def __init__(self, genes: np.ndarray, fitness: base.Fitness) -> None:
        self.genes, self.fitness = genes, fitness


def evolve(
    network: Network,
    dataset: Dataset,
    settings: Evolution,
    objective: Objective,
    session: Session,
    name: str = "Genetic algorithm",
) -> Network:
    """Evolves the weights and biases of `network`, which may be `randomised` or already trained."""
    require_range("the number of parents", settings.parents, 1, settings.population)
    if dataset.heads != network.heads:
        raise FfpError(f"the data set has targets for {dataset.heads}, but the network has {network.heads}")
    first = network.layers.index(network.weighted_layers[-(settings.layers or 0) :][0])
    genome = Genome(network, first)
    stage = Stage(session, name, settings.generations, (settings, objective))
    state = stage.saved or {"parents": genome.genes[None]}

    fitness = Fitness(genome, dataset, objective)
    toolbox = base.Toolbox()
    toolbox.register("mate", _mate)
    toolbox.register("mutate", _mutate, genome=genome, count=settings.population)
    toolbox.register("evaluate", _evaluate, fitness=fitness, session=session)
    toolbox.register("select", tools.selBest, k=settings.parents)

    cumulative_chances = np.cumsum(dataset.chances(objective.balance))[:-1]
    for rng, progress in stage.steps(state.copy):
        deviation = float(np.interp(progress, (0, 1), settings.mutation))
        children = toolbox.mutate(toolbox.mate(state["parents"]) * (1 - settings.decay * deviation), deviation, rng)
        rows = np.searchsorted(cumulative_chances, rng.random(settings.batch))
        chosen = toolbox.select(toolbox.evaluate(children, rows))
        state["parents"] = np.stack([individual.genes for individual in chosen])
        stage.status = f"loss {chosen[0].fitness.values[0]:.3f}"
    return genome.decode(np.rint(_mate(state["parents"])).astype(np.int32))


def _mate(parents: np.ndarray) -> np.ndarray:
    """The centre of the gene pool, in which better parents weigh more."""
    weights = np.arange(len(parents), 0, -1)
    return (weights[:, None] * parents).sum(axis=0) / weights.sum()


def _mutate(centre: np.ndarray, deviation: float, rng: np.random.Generator, genome: Genome, count: int) -> np.ndarray:
    """Children in opposite pairs, so that the mutations alone pull the population nowhere."""
    noise = rng.standard_normal((-(-count // 2), len(centre)), np.float32)
    noise *= np.maximum(genome.steps * deviation, 0.25)  # or narrow weights would never change
    children = np.concatenate([noise, -noise])[:count] + centre.astype(np.float32)
    return np.rint(children).astype(np.int32).clip(genome.low, genome.high)


def _evaluate(children: np.ndarray, rows: np.ndarray, fitness: Fitness, session: Session) -> Sequence[Individual]:
    jobs = [(genes, rows) for genes in np.array_split(children, min(session.workers.width, len(children)))]
    losses = np.concatenate(session.workers.map(fitness, jobs)).tolist()
    return [Individual(genes, _Loss((loss,))) for genes, loss in zip(children, losses, strict=True)]
