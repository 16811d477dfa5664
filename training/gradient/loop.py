"""The loop of gradient descent, whatever the network and its loss."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from training.gradient.optimiser import Optimiser
from training.gradient.real import RealNetwork
from training.gradient.rounded import RoundedNetwork
from training.session import Stage
from training.settings import Descent

_WARM_UP = 0.02

ShardLoss = Callable[[np.random.Generator], Tensor]  # draws some examples, and gives the network's loss on them


def device() -> torch.device:
    # A sum's order depends on the number of threads, so each shard gets one and the workers run shards side by side.
    torch.set_num_threads(1)
    torch.backends.cudnn.deterministic = True
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def as_tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(device())


def minimise(
    network: RealNetwork | RoundedNetwork, loss_at: Callable[[int, float], ShardLoss], settings: Descent, stage: Stage
) -> None:
    """`loss_at` is given each step's number, and the share of the stage that is done."""
    optimiser = Optimiser(network.parameters, network.matrices, stage.saved)
    parameters = list(network.parameters.values())

    def gradients_of(shard_loss: ShardLoss, rng: np.random.Generator) -> tuple[Tensor, ...]:
        value = shard_loss(rng) / settings.shards
        return value.detach(), *torch.autograd.grad(value, parameters)

    recent_loss = None
    for rng, progress in stage.steps(optimiser.snapshot):
        shard = partial(gradients_of, loss_at(int(optimiser.state["steps"]), progress))
        shards = stage.session.workers.map_locally(shard, rng.spawn(settings.shards))
        value, *gradients = (sum(parts[1:], parts[0]) for parts in zip(*shards, strict=True))
        schedule = min((progress + 1 / stage.total) / _WARM_UP, 1.0) * (1 - progress)
        optimiser.step(
            gradients,
            settings.rate * schedule,
            settings.matrix_rate * schedule,
            settings.decay,
            settings.last_layer_gain,
        )
        recent_loss = float(value) if recent_loss is None else 0.98 * recent_loss + 0.02 * float(value)
        stage.status = f"loss {recent_loss:.3f}"
