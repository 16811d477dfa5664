"""Contrastive learning, which needs no names: two retakes of one face must be nearer than those of two faces."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ffp.network import Network
from training.gradient.devices import as_tensor, device
from training.gradient.graph import Graph
from training.gradient.layers import as_input, as_rows
from training.gradient.loop import pace_at
from training.gradient.optimiser import Optimiser
from training.gradient.real import RealNetwork
from training.identity.crowd import Crowd
from training.identity.retakes import retakes
from training.session import Session, Stage
from training.settings import Descent

_DESCENT = Descent(epochs=0, matrix_rate=0.02, decay=0.02)
_FACES, _GROUP = 128, 8  # in a step, and in each of its groups of look-alikes
_CHOICE_NOISE = 0.1  # on the cosines by which look-alikes are chosen
_TEMPERATURE = 0.07
_CROWDING_WEIGHT = 60
_FOLDING_FACES = 2048


def contrasted(blank: Network, crowd: Crowd, steps: int, session: Session) -> Network:
    """`blank`, trained. Its last layer served only the loss, and is for the caller to fit again."""
    network = RealNetwork(Graph.chain(blank.layers), session.rng("initial weights"), device())
    # The last layer is orthogonalised too, since under Adam its outputs lose most of their rank.
    matrices = {*network.matrices, f"{len(blank.layers) - 1}.weights"}
    optimiser = Optimiser(network.parameters, matrices, _DESCENT, {})
    latest = session.rng("look-alikes").normal(0, 0.01, (len(crowd), blank.shapes[-1][2])).astype(np.float32)
    # Each step's faces depend on the steps before, so they cannot be drawn ahead, as `minimise` does.
    for rng, progress in Stage(session, "Contrastive learning", steps, _DESCENT).steps(dict):
        rows = look_alikes(crowd, latest, rng)
        pairs = retakes(crowd[rows], 2, rng, _GROUP)
        outputs = as_rows(network(as_input(blank.input_shape, as_tensor(pairs)))[0])
        outputs = functional.normalize(functional.batch_norm(outputs, None, None, training=True))
        latest[rows] = functional.normalize(outputs[:_FACES] + outputs[_FACES:]).numpy(force=True)
        gradients = torch.autograd.grad(contrastive_loss(outputs), list(network.parameters.values()))
        optimiser.step(gradients, pace_at(progress, steps))
    rng = session.rng("folding")
    typical = retakes(crowd.draw(_FOLDING_FACES, rng), 1, rng)
    ranged, reals = network.folded(as_input(blank.input_shape, as_tensor(typical)))
    return replace(blank, layers=ranged.quantised(reals).layers)


def look_alikes(crowd: Crowd, descriptions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The rows of several groups of similar faces. Among random faces, sex, pose and hair would be enough to go by."""
    free, groups = np.ones(len(crowd), bool), []
    leaders = rng.choice(len(crowd), _FACES // _GROUP)
    for number, likeness in enumerate(descriptions[leaders] @ descriptions.T):
        # No face comes twice, and every second group is of whole heads, which can be framed loosely.
        noise = _CHOICE_NOISE * rng.standard_normal(len(crowd), np.float32)
        likeness += noise + 4 * free + 2 * (number % 2) * crowd.whole
        groups.append(np.argpartition(likeness, -_GROUP)[-_GROUP:])
        free[groups[-1]] = False
    return np.concatenate(groups)


def contrastive_loss(outputs: Tensor) -> Tensor:
    """The cross-entropy of picking each row's partner, which is half of the rows further on, by its cosine.

    A second term spreads the rows over all directions.
    """
    rows = functional.normalize(outputs)
    logits = (rows @ rows.T / _TEMPERATURE).fill_diagonal_(-torch.inf)
    partners = torch.arange(len(rows), device=rows.device).roll(len(rows) // 2)
    crowding = (rows.T @ rows / len(rows)).square().sum()  # the mean square of the cosines
    return functional.cross_entropy(logits, partners) + _CROWDING_WEIGHT * crowding
