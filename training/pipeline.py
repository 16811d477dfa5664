"""A whole training run: gradient descent seeds a network, the genetic algorithm refines it, and it is calibrated."""

import importlib.util
import logging
from dataclasses import replace

from ffp.errors import FfpError
from ffp.heads import ACTION_UNITS
from ffp.network import Network
from host.extras import install_command
from training.dataset import Dataset, prepare
from training.evaluation import evaluate
from training.genetic.evolution import evolve
from training.genetic.fitness import network_loss
from training.genetic.genome import randomised
from training.gradient.graph import Graph
from training.heads import calibrated, has_dense_outputs, with_heads
from training.presets import Preset
from training.session import Session

MIN_UNIT_AUC = 0.8
MIN_HELD_OUT = 100  # with fewer examples, calibrating and judging action units would follow noise

_SHARES_OF_TIME = {"seeding": 0.87, "rounding": 0.08, "refinement": 0.05}
_RANGE_EXAMPLES = 1024
_MAX_EVOLVED_WEIGHTS = 4096  # mutating all of a larger trained network would do more harm than selection mends

log = logging.getLogger(__name__)


def require_pytorch(alternative: str = "") -> None:
    if importlib.util.find_spec("torch") is None:
        aside = f" ({alternative} does not)" if alternative else ""
        raise FfpError(f"gradient descent needs PyTorch{aside}: {install_command('train')}")


def train(
    start: Network, trained: bool, training: Dataset, held_out: Dataset, preset: Preset, session: Session
) -> tuple[Network, bool]:
    """The network, and whether it is the genetic algorithm's. The session's time limit covers all stages.

    `start` is a blank network or, if `trained`, one to fine-tune.
    """
    judge, evolved = held_out if len(held_out) else training, None
    if preset.method != "genetic":
        network = _descended(start, trained, training, preset, session)
        if preset.method == "both":
            evolved = evolve(network, training, preset.refinement, preset.objective, _share(session, "refinement"))
            network = _better(network, evolved, judge, preset)
    elif trained:
        large = sum(layer.weights.size for layer in start.weighted_layers) > _MAX_EVOLVED_WEIGHTS
        settings = replace(preset.evolution, layers=1) if large else preset.evolution
        evolved = evolve(start, training, settings, preset.objective, session)
        network = _better(start, evolved, judge, preset)
    else:
        rng = session.rng("initial weights")
        network = randomised(start, prepare(start, rng.choice(training.inputs, _RANGE_EXAMPLES)), rng)
        network = evolved = evolve(network, training, preset.evolution, preset.objective, session)
    return finished(network, held_out), network is evolved


def finished(network: Network, held_out: Dataset) -> Network:
    """Calibrated and without weak action units, if there are enough held-out examples to tell."""
    if (held_out.labels >= 0).sum() >= MIN_HELD_OUT and has_dense_outputs(network):
        network = calibrated(_without_weak_units(network, held_out), held_out)
    return network


def with_own_answers(dataset: Dataset, network: Network) -> Dataset:
    """Adds the network's answers as targets for its heads that have no labels, so that fine-tuning keeps them."""
    missing = [head for head in network.heads if head.name not in {head.name for head in dataset.heads}]
    scores = network.scores(network.run(prepare(network, dataset.inputs))) if missing else {}
    for head in missing:
        dataset = dataset.with_head(head, scores[head.name])
    return dataset


def _share(session: Session, *stages: str) -> Session:
    return session.with_share_of_time(sum(_SHARES_OF_TIME[name] for name in stages))


def _better(network: Network, evolved: Network, judge: Dataset, preset: Preset) -> Network:
    before, after = (network_loss(candidate, judge, preset.objective) for candidate in (network, evolved))
    log.info("Loss before and after the genetic algorithm: %.4f, %.4f; the better network stays", before, after)
    return evolved if after < before else network


def _descended(network: Network, trained: bool, training: Dataset, preset: Preset, session: Session) -> Network:
    from training.gradient.descent import train_real, train_rounded

    if trained:
        session, reals = _share(session, "seeding", "rounding"), Graph.chain(network.layers).reals()
        return train_rounded(network, reals, training, preset.tuning, preset.objective, session)
    blank, reals = train_real(network, training, preset.seeding, preset.objective, _share(session, "seeding"))
    return train_rounded(blank, reals, training, preset.rounding, preset.objective, _share(session, "rounding"))


def _without_weak_units(network: Network, held_out: Dataset) -> Network:
    weak = {unit: auc for unit, auc in evaluate(network, held_out).unit_auc.items() if auc < MIN_UNIT_AUC}
    for unit, auc in weak.items():
        log.warning("%s is left out: its AUC on the held-out examples is %.2f, under %.1f", unit, auc, MIN_UNIT_AUC)
    heads = []
    for head in network.heads:
        labels = tuple(name for name in head.labels if head.name != ACTION_UNITS or name not in weak)
        if labels:
            heads.append(replace(head, labels=labels))
    return with_heads(network, heads)
