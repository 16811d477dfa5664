"""Evolves a network's integer weights. Each generation is scored by the bit-accurate model, on a fresh batch."""

import numpy as np
from deap import base, tools

from ffp.errors import FfpError, require_range
from ffp.network import Network
from training.dataset import Dataset
from training.genetic.fitness import Fitness
from training.genetic.genome import Genome
from training.genetic.history import History
from training.genetic.individuals import Individual, individuals
from training.genetic.strategies import Breeder, CovarianceAdaptation
from training.session import Arrays, Session, Stage
from training.settings import Evolution, Objective

# The best child on one batch is mostly the luckiest, so no child enters the hall of fame. The gene pool's centre does:
# it is scored _CONTESTS times in a run, always on the same sample of _CONTEST_BATCHES batches.
_CONTESTS = 20
_CONTEST_BATCHES = 32


def evolve(
    network: Network,
    dataset: Dataset,
    settings: Evolution,
    objective: Objective,
    session: Session,
    name: str = "Genetic algorithm",
    strategy_type: type[Breeder | CovarianceAdaptation] = Breeder,
) -> Network:
    """Evolves the weights and biases of `network`, which may be `randomised` or already trained."""
    require_range("the number of parents", settings.parents, 1, settings.population)
    if dataset.heads != network.heads:
        raise FfpError(f"the data set has targets for {dataset.heads}, but the network has {network.heads}")
    first = network.layers.index(network.weighted_layers[-(settings.layers or 0) :][0])
    genome = Genome(network, first)
    stage = Stage(session, name, settings.generations, (settings, objective))
    strategy, history = strategy_type(genome, settings, stage.saved), History(stage, ["loss"])
    fitness, chances = Fitness(genome, dataset, objective), dataset.chances(objective.balance)

    toolbox = base.Toolbox()
    toolbox.register("generate", strategy.generate)
    toolbox.register("evaluate", _evaluate, genome=genome, fitness=fitness, session=session)
    toolbox.register("update", strategy.update)

    contest_rows = _evenly_drawn(chances, min(_CONTEST_BATCHES * settings.batch, 2 * len(dataset)))
    hall_of_fame = tools.HallOfFame(1, similar=np.array_equal)
    if "champion" in stage.saved:
        hall_of_fame.update(toolbox.evaluate(stage.saved["champion"], contest_rows))

    def snapshot() -> Arrays:
        return strategy.arrays() | history.arrays() | ({"champion": np.array(hall_of_fame)} if hall_of_fame else {})

    cumulative_chances = np.cumsum(chances)[:-1]
    for rng, progress in stage.steps(snapshot):
        children = toolbox.generate(rng, progress)
        population = toolbox.evaluate(
            children, np.searchsorted(cumulative_chances, np.sort(rng.random(settings.batch)))
        )
        toolbox.update(population)
        if history.record(population) % -(-settings.generations // _CONTESTS) == 0:
            hall_of_fame.update(toolbox.evaluate(strategy.centre[None], contest_rows))
            stage.status = f"loss {hall_of_fame[0].fitness.values[0]:.4f}"
    hall_of_fame.update(toolbox.evaluate(strategy.centre[None], contest_rows))
    return genome.decode(np.asarray(hall_of_fame[0]))


def _evenly_drawn(chances: np.ndarray, count: int) -> np.ndarray:
    """Rows in which each example occurs as often as its chance says, as nearly as `count` rows allow."""
    return np.searchsorted(np.cumsum(chances)[:-1], (np.arange(count) + 0.5) / count)


def _evaluate(
    children: np.ndarray, rows: np.ndarray, genome: Genome, fitness: Fitness, session: Session
) -> list[Individual]:
    """Rounds the children to integers of their genes' widths, and scores them on these examples."""
    children = np.rint(children).astype(np.int32).clip(genome.low, genome.high)
    jobs = [(genes, rows) for genes in np.array_split(children, min(session.workers.width, len(children)))]
    return individuals(children, np.concatenate(session.workers.map(fitness, jobs))[:, None])
