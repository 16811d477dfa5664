"""The two stages of gradient descent: in real numbers, then aware of FFP's rounding."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ffp.network import Network
from training.dataset import Dataset, head_columns, prepare
from training.gradient.optimiser import Optimiser
from training.gradient.real import RealNetwork
from training.gradient.rounded import RoundedNetwork
from training.quantise import RealLayer
from training.session import Session, Stage
from training.settings import LINEAR_KNEE, Descent, Objective

SHARD = 64
_FOLDING_EXAMPLES = 4096
_WARM_UP = 0.02


def train_real(
    blank: Network, dataset: Dataset, settings: Descent, objective: Objective, session: Session
) -> tuple[Network, list[RealLayer]]:
    """From random weights: the blank network with its fraction bits chosen, and real weights for it."""
    device = _device()
    network = RealNetwork(blank, session.rng("initial weights"), device)
    _descend("Gradient descent", network, dataset, settings, objective, session)
    rng = session.rng("folding")
    rows = rng.choice(len(dataset), _FOLDING_EXAMPLES, p=dataset.chances(objective.balance))
    inputs, _ = _examples(blank, dataset[rows], settings, rng, progress=1.0)
    return network.folded(torch.from_numpy(inputs).to(device))


def train_rounded(
    blank: Network, reals: list[RealLayer], dataset: Dataset, settings: Descent, objective: Objective, session: Session
) -> Network:
    network = RoundedNetwork(blank, reals, _device())
    _descend("Quantisation-aware descent", network, dataset, settings, objective, session)
    return network.quantised()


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


def _device() -> torch.device:
    # A sum's order depends on the number of threads, so each shard gets one and the workers run shards side by side.
    torch.set_num_threads(1)
    torch.backends.cudnn.deterministic = True
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _examples(
    blank: Network, batch: Dataset, settings: Descent, rng: np.random.Generator, progress: float
) -> tuple[np.ndarray, np.ndarray]:
    inputs, targets = batch.inputs, batch.targets
    if settings.jitter:
        inputs, targets = settings.jitter.apply(batch, rng, np.interp(progress, (2 / 3, 1), (1, settings.final_jitter)))
    return prepare(blank, inputs), targets


def _descend(
    name: str,
    network: RealNetwork | RoundedNetwork,
    dataset: Dataset,
    settings: Descent,
    objective: Objective,
    session: Session,
) -> None:
    steps = max(math.ceil(settings.epochs * len(dataset) / (settings.shards * SHARD)), settings.min_steps)
    stage = Stage(session, name, steps, (settings, objective))
    optimiser = Optimiser(network.parameters, network.matrices, stage.saved)
    parameters = list(network.parameters.values())
    cumulative_chances = np.cumsum(dataset.chances(objective.balance))[:-1]

    def shard_gradients(progress: float, rng: np.random.Generator) -> tuple[Tensor, ...]:
        batch = dataset[np.searchsorted(cumulative_chances, rng.random(SHARD))]
        examples = _examples(network.blank, batch, settings, rng, progress)
        inputs, targets = (torch.from_numpy(array).to(parameters[0].device) for array in examples)
        value = loss(network.blank, network(inputs), targets, objective) / settings.shards
        return value.detach(), *torch.autograd.grad(value, parameters)

    recent_loss = None
    for rng, progress in stage.steps(optimiser.snapshot):
        shards = session.workers.map_locally(partial(shard_gradients, progress), rng.spawn(settings.shards))
        value, *gradients = (sum(parts[1:], parts[0]) for parts in zip(*shards, strict=True))
        schedule = min((progress + 1 / steps) / _WARM_UP, 1.0) * (1 - progress)
        optimiser.step(
            gradients,
            settings.rate * schedule,
            settings.matrix_rate * schedule,
            settings.decay,
            settings.last_layer_gain,
        )
        recent_loss = float(value) if recent_loss is None else 0.98 * recent_loss + 0.02 * float(value)
        stage.status = f"loss {recent_loss:.3f}"
