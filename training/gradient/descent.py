"""The two stages of gradient descent: in real numbers, then aware of FFP's rounding."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from torch import Tensor
from torch.nn import functional

from ffp.crop import Preprocessing
from ffp.network import Head, Network
from training.dataset import Examples, head_columns, prepared
from training.gradient.devices import as_tensor, device
from training.gradient.graph import Graph
from training.gradient.layers import as_input, as_rows
from training.gradient.loop import Task, Trainable, minimise
from training.gradient.real import RealNetwork
from training.gradient.rounded import RoundedNetwork
from training.quantise import RealLayer
from training.session import Session, Stage
from training.settings import LINEAR_KNEE, Descent, Objective

SHARD = 64
_ROUND_STEPS = 8
_FOLDING_EXAMPLES = 4096


def train_real(
    blank: Network, dataset: Examples, settings: Descent, objective: Objective, session: Session
) -> tuple[Network, list[RealLayer]]:
    """From random weights: the blank network with its fraction bits chosen, and real weights for it."""
    network = RealNetwork(Graph.chain(blank.layers), session.rng("initial weights"), device())
    _descend("Gradient descent", blank, network, dataset, settings, objective, session)
    chances = np.cumsum(dataset.chances(objective.balance))
    inputs, _ = _draw(dataset, chances, blank.preprocessing, settings, _FOLDING_EXAMPLES, session.rng("folding"), 1.0)
    ranged, reals = network.folded(as_input(blank.input_shape, as_tensor(inputs)))
    return replace(blank, layers=ranged.layers), reals


def train_rounded(
    blank: Network, reals: list[RealLayer], dataset: Examples, settings: Descent, objective: Objective, session: Session
) -> Network:
    network = RoundedNetwork(Graph.chain(blank.layers), reals, device())
    _descend("Quantisation-aware descent", blank, network, dataset, settings, objective, session)
    return replace(blank, layers=network.quantised().layers)


def loss(heads: Sequence[Head], outputs: Tensor, targets: Tensor, objective: Objective) -> Tensor:
    known, targets = ~targets.isnan(), targets.nan_to_num()
    total = outputs.new_zeros(())
    for head, columns in zip(heads, head_columns(heads).values(), strict=True):
        values, wanted = outputs[:, columns], targets[:, columns]
        if head.kind == "softmax":
            terms = -wanted * values.log_softmax(1) * len(head.labels)
        elif head.kind == "sigmoid":
            terms = functional.binary_cross_entropy_with_logits(values, wanted, reduction="none")
        else:
            terms = functional.smooth_l1_loss(values, wanted, reduction="none", beta=LINEAR_KNEE)
        total = total + objective.weight(head.name) * (terms * known[:, columns]).mean()
    return total


def _draw(
    dataset: Examples,
    cumulative_chances: np.ndarray,
    preprocessing: Preprocessing | None,
    settings: Descent,
    count: int,
    rng: np.random.Generator,
    progress: float,
) -> tuple[np.ndarray, np.ndarray]:
    batch = dataset[np.searchsorted(cumulative_chances[:-1], rng.random(count))]
    inputs, targets = batch.inputs, batch.targets
    if settings.jitter:
        inputs, targets = settings.jitter.apply(batch, rng, np.interp(progress, (2 / 3, 1), (1, settings.final_jitter)))
    return prepared(preprocessing, inputs), targets


def fit(
    name: str,
    network: Trainable,
    loss_of: Callable[[Tensor, Tensor], Tensor],
    preprocessing: Preprocessing | None,
    dataset: Examples,
    settings: Descent,
    objective: Objective,
    session: Session,
) -> None:
    """A stage of gradient descent on a data set, for any network. `loss_of` takes prepared inputs and their targets."""
    steps = max(math.ceil(settings.epochs * len(dataset) / (settings.shards * SHARD)), settings.min_steps)
    draw = partial(_draw, dataset, np.cumsum(dataset.chances(objective.balance)), preprocessing, settings)
    task = Task(draw=draw, loss=loss_of, shard=SHARD, round_steps=_ROUND_STEPS)
    minimise(network, task, settings, Stage(session, name, steps, (settings, objective)))


def _descend(
    name: str,
    blank: Network,
    network: RealNetwork | RoundedNetwork,
    dataset: Examples,
    settings: Descent,
    objective: Objective,
    session: Session,
) -> None:
    def loss_of(inputs: Tensor, targets: Tensor) -> Tensor:
        (outputs,) = network(as_input(blank.input_shape, inputs))
        return loss(blank.heads, as_rows(outputs), targets, objective)

    fit(name, network, loss_of, blank.preprocessing, dataset, settings, objective, session)
