"""The two stages of gradient descent: in real numbers, then aware of FFP's rounding."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from torch import Tensor
from torch.nn import functional

from ffp.network import Network
from training.dataset import Dataset, head_columns, prepare
from training.gradient.graph import Graph
from training.gradient.layers import as_input, as_rows
from training.gradient.loop import as_tensor, device, minimise
from training.gradient.real import RealNetwork
from training.gradient.rounded import RoundedNetwork
from training.quantise import RealLayer
from training.session import Session, Stage
from training.settings import LINEAR_KNEE, Descent, Objective

SHARD = 64
_FOLDING_EXAMPLES = 4096


def train_real(
    blank: Network, dataset: Dataset, settings: Descent, objective: Objective, session: Session
) -> tuple[Network, list[RealLayer]]:
    """From random weights: the blank network with its fraction bits chosen, and real weights for it."""
    network = RealNetwork(Graph.chain(blank.layers), session.rng("initial weights"), device())
    _descend("Gradient descent", blank, network, dataset, settings, objective, session)
    rng = session.rng("folding")
    rows = rng.choice(len(dataset), _FOLDING_EXAMPLES, p=dataset.chances(objective.balance))
    inputs, _ = _examples(blank, dataset[rows], settings, rng, progress=1.0)
    ranged, reals = network.folded(as_input(blank.input_shape, as_tensor(inputs)))
    return replace(blank, layers=ranged.layers), reals


def train_rounded(
    blank: Network, reals: list[RealLayer], dataset: Dataset, settings: Descent, objective: Objective, session: Session
) -> Network:
    network = RoundedNetwork(Graph.chain(blank.layers), reals, device())
    _descend("Quantisation-aware descent", blank, network, dataset, settings, objective, session)
    return replace(blank, layers=network.quantised().layers)


def loss(network: Network, outputs: Tensor, targets: Tensor, objective: Objective) -> Tensor:
    known, targets = ~targets.isnan(), targets.nan_to_num()
    total = outputs.new_zeros(())
    for head, columns in zip(network.heads, head_columns(network.heads).values(), strict=True):
        values, wanted = outputs[:, columns], targets[:, columns]
        if head.kind == "softmax":
            terms = -wanted * values.log_softmax(1) * len(head.labels)
        elif head.kind == "sigmoid":
            terms = functional.binary_cross_entropy_with_logits(values, wanted, reduction="none")
        else:
            terms = functional.smooth_l1_loss(values, wanted, reduction="none", beta=LINEAR_KNEE)
        total = total + objective.weight(head.name) * (terms * known[:, columns]).mean()
    return total


def _examples(
    blank: Network, batch: Dataset, settings: Descent, rng: np.random.Generator, progress: float
) -> tuple[np.ndarray, np.ndarray]:
    inputs, targets = batch.inputs, batch.targets
    if settings.jitter:
        inputs, targets = settings.jitter.apply(batch, rng, np.interp(progress, (2 / 3, 1), (1, settings.final_jitter)))
    return prepare(blank, inputs), targets


def _descend(
    name: str,
    blank: Network,
    network: RealNetwork | RoundedNetwork,
    dataset: Dataset,
    settings: Descent,
    objective: Objective,
    session: Session,
) -> None:
    steps = max(math.ceil(settings.epochs * len(dataset) / (settings.shards * SHARD)), settings.min_steps)
    stage = Stage(session, name, steps, (settings, objective))
    cumulative_chances = np.cumsum(dataset.chances(objective.balance))[:-1]

    def shard_loss(progress: float, rng: np.random.Generator) -> Tensor:
        batch = dataset[np.searchsorted(cumulative_chances, rng.random(SHARD))]
        inputs, targets = map(as_tensor, _examples(blank, batch, settings, rng, progress))
        (outputs,) = network(as_input(blank.input_shape, inputs))
        return loss(blank, as_rows(outputs), targets, objective)

    minimise(network, lambda _, progress: partial(shard_loss, progress), settings, stage)
