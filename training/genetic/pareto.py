"""NSGA-II over channels, weight widths and shifts: the integer answers against the engine's cycles and bytes."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from ffp.engine import Program
from ffp.errors import FfpError
from ffp.model_file import CLASSES
from ffp.network import Network
from training.budget import Budget
from training.dataset import Dataset, prepare
from training.genetic.choices import UNFIT, Choices, best_choices
from training.genetic.shrinking import Shrinker
from training.session import Session, Stage

_STAGE = "NSGA-II"
_REPAIR_EXAMPLES, _JUDGING_EXAMPLES = 512, 1024  # at most
_OBJECTIVES = {"divergence": -1.0, "cycles": -1.0, "bytes": -1.0}
_LEAST_SHARE_OF_LIMIT = 0.85  # with no lower limit, few of the population would compete near the upper one


def weight_bytes(program: Program) -> int:
    """As the engine holds them: narrow ones two to a byte, with the padding, and without biases or instructions."""
    return sum(instruction.weights.nbytes for instruction in program.instructions)


def divergence(network: Network, prepared: np.ndarray, wanted: np.ndarray) -> float:
    """The mean Kullback-Leibler divergence of the class scores from `wanted`. It is far less noisy than accuracy."""
    scores = network.scores(network.run(prepared))[CLASSES]
    return float(np.mean((wanted * np.log(wanted.clip(1e-30) / scores.clip(1e-30))).sum(axis=1)))


def repairing_and_judging(prepared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The examples that forms are fitted on, and others to judge them by: on a few, even the worst form fits well."""
    count = min(_REPAIR_EXAMPLES, len(prepared) // 2)
    return prepared[: max(count, 1)], prepared[count:][-_JUDGING_EXAMPLES:]


@dataclass(frozen=True, eq=False)
class _Judge:
    shrinker: Shrinker
    budget: Budget
    weight_range: tuple[float, float]  # the least and the most bytes of weights
    prepared: np.ndarray
    wanted: np.ndarray  # the class scores of the whole network

    def fitting(self, genes: np.ndarray) -> Program | None:
        """The program of the genes' shape, which is quick to make, if it is within the limits."""
        return self._compiled(self.shrinker.shape(genes))

    def _compiled(self, network: Network) -> Program | None:
        try:
            program = self.budget.compile(network)
        except FfpError:
            return None
        return program if self.weight_range[0] <= weight_bytes(program) <= self.weight_range[1] else None

    def __call__(self, genes: np.ndarray) -> tuple[float, ...]:
        if self.fitting(genes) and (program := self._compiled(self.shrinker.decode(genes))):
            return divergence(program.network, self.prepared, self.wanted), program.cycles, program.words.nbytes
        bits = sum(layer.weights.size * layer.weight_bits for layer in self.shrinker.shape(genes).weighted_layers)
        return (UNFIT * bits,) * len(_OBJECTIVES)  # any network that fits beats this, and then the smallest


def search(
    network: Network,
    dataset: Dataset,
    budget: Budget,
    generations: int,
    session: Session,
    max_weight_bytes: int | None = None,
) -> list[Network]:
    """The forms of `network` that fit and that no other beats on all counts, the most faithful to it first."""
    repairing, judged = repairing_and_judging(prepare(network, dataset.inputs))
    shrinker, wanted = Shrinker(network, repairing), network.scores(network.run(judged))[CLASSES]
    judge = _Judge(shrinker, budget, (0, max_weight_bytes or math.inf), judged, wanted)
    limit = f" in {max_weight_bytes:,} bytes of weights" if max_weight_bytes else ""
    if not judge.fitting(shrinker.high):
        raise FfpError(f"not even the smallest form of the model fits the {budget.board} board{limit}")
    founders = _founders(judge)
    if max_weight_bytes:
        most = max((weight_bytes(program) for program in map(judge.fitting, founders) if program), default=0)
        judge = replace(judge, weight_range=(_LEAST_SHARE_OF_LIMIT * most, max_weight_bytes))
    choices = Choices(
        judge=judge,
        objectives=_OBJECTIVES,
        low=0 * shrinker.high,
        high=shrinker.high,
        deviation=np.maximum(shrinker.high / 10, 1),
        founders=founders,
    )
    settings = (generations, budget.board, max_weight_bytes)
    # A checkpoint of release 0.1.0 names the board with its sizes, which have changed. Its genes are judged anew.
    saved, released = session.checkpoint.stages.get(_STAGE), f"({generations}, Budget(board={budget.board!r}"
    if saved and not max_weight_bytes and saved["settings"].startswith(released):
        saved["settings"] = repr(settings)
    front = best_choices(choices, Stage(session, _STAGE, generations, settings))
    if front[0].fitness.values[0] >= UNFIT:
        raise FfpError(f"no smaller form of the model that the search tried fits the {budget.board} board{limit}")
    return [shrinker.decode(np.asarray(genes)) for genes in front]


def _founders(judge: _Judge) -> list[np.ndarray]:
    """For each of three sets of narrow layers, the widest form that fits with its layers thinned alike, and thinner."""
    founders = []
    for narrow_from in (1 << 30, 2048, 256):
        forms = [judge.shrinker.uniformly(share, narrow_from) for share in np.linspace(0, 1, 41)]
        widest = bisect_left(forms, True, key=lambda genes: judge.fitting(genes) is not None)
        founders += [forms[min(widest + step, len(forms) - 1)] for step in (0, 1, 2, 4, 6, 9, 14, 20)]
    return founders
