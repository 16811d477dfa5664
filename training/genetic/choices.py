"""NSGA-II, on DEAP, over a few dozen integer choices. With one objective it is a plain elitist genetic algorithm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from deap import algorithms, base, tools

from training.genetic.history import History
from training.genetic.individuals import Individual, drawing_from, individuals
from training.session import Arrays, Stage

POPULATION = 24  # a multiple of four, for the tournaments
UNFIT = 1e9  # values from this size mark a choice that breaks a limit, and stay out of the history

_CROSSED_SHARE = 0.6
_MUTATED_GENES = 2  # of a child, on average


@dataclass(frozen=True, kw_only=True, eq=False)
class Choices:
    judge: Callable[[np.ndarray], tuple[float, ...]]  # the value of each objective, for a vector of genes
    objectives: dict[str, float]  # by name: 1 if more is better, and -1 if less is
    low: np.ndarray  # each gene's least value
    high: np.ndarray
    deviation: np.ndarray  # of each gene's mutations
    founders: Sequence[np.ndarray]  # the first generation


def best_choices(choices: Choices, stage: Stage) -> list[Individual]:
    """Those of the last generation that no other beats on every count, ordered by the first objective, best first."""
    kind = type("Fitness", (base.Fitness,), {"weights": tuple(choices.objectives.values())})
    history = History(stage, list(choices.objectives))

    def evaluate(genes: np.ndarray) -> list[Individual]:
        return individuals(genes.astype(float), np.array(stage.session.workers.map(choices.judge, genes), float), kind)

    chance = min(_MUTATED_GENES / max(int(np.count_nonzero(choices.high - choices.low)), 1), 1)
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=choices.deviation.tolist(), indpb=chance)
    toolbox.register("select", tools.selNSGA2, k=POPULATION)

    def rounded(genes: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        return np.rint(np.array(genes)).astype(int).clip(choices.low, choices.high)

    def offspring(rng: np.random.Generator) -> list[Individual]:
        ranked = toolbox.select(population)  # which works out the crowding distances that the tournaments need
        with drawing_from(rng):
            parents = tools.selTournamentDCD((ranked * POPULATION)[:POPULATION], POPULATION)
            return algorithms.varAnd(parents, toolbox, cxpb=_CROSSED_SHARE, mutpb=1)

    population = evaluate(rounded(stage.saved["genes"])) if stage.saved else []

    def snapshot() -> Arrays:
        return {"genes": rounded(population)} | history.arrays()

    for rng, _ in stage.steps(snapshot):
        known = {tuple(individual) for individual in population}
        children = np.unique(rounded(offspring(rng) if population else choices.founders), axis=0)
        population = toolbox.select(population + evaluate(children[[tuple(genes) not in known for genes in children]]))
        history.record([each for each in population if abs(each.fitness.values[0]) < UNFIT])
        best = max(individual.fitness for individual in population)
        stage.status = f"{next(iter(choices.objectives))} {best.values[0]:.4g}"

    front = tools.ParetoFront(similar=lambda one, other: True)  # of those that score alike, one is enough
    front.update(population)
    return [Individual.of(rounded(individual), individual.fitness) for individual in front]
