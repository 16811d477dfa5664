"""Trains the proposer: what each cell should say of a scene, and the loss of what it does say."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ffp.detector import Branch, Proposer
from ffp.detector.proposer import CELL_OUTPUTS, proposer_input
from ffp.kernels import kernel
from training.detector.scenes import SCENE_SIDE, Scene, Scenes
from training.gradient.devices import as_tensor, device
from training.gradient.graph import INPUT, Graph
from training.gradient.layers import as_input
from training.gradient.loop import Task, minimise
from training.gradient.real import RealNetwork
from training.gradient.rounded import RoundedNetwork
from training.session import Session, Stage
from training.settings import Descent

_SHARD = 8  # scenes
_ROUND_STEPS = 16
_ECHOES = 3  # uses of each scene, since making one takes longer than learning from it
_FOLDING_SCENES = 192
_PLACE_WEIGHT = 1.5
_FIRST_OUTPUTS = (-4.0, 0.0, 0.0, 4.0, 0.0, 4.0)  # no face, or else an upright one of a middling size

# The sides of the faces that a head must find, in its own strides. Neighbouring heads overlap, and the last has no
# upper limit. Within _MARGIN of these a head may answer or not.
_FIRST_SIDES, _MIDDLE_SIDES, _LAST_SIDES = (1.9, 5.5), (1.9, 7.0), (2.6, np.inf)
_MARGIN = 1.35
_LONGEST_SIDE = 7.9  # that a head's byte can say

# A cell's targets are CELL_OUTPUTS, then the weights of its score and of its place in the loss.
_SCORE_WEIGHT, _PLACE_SHARE = len(CELL_OUTPUTS), len(CELL_OUTPUTS) + 1


def graph_of(proposer: Proposer) -> Graph:
    sources, trunk = [], INPUT
    for branch in proposer.branches:
        for _ in branch.layers:
            sources.append(trunk)
            trunk = len(sources) - 1
        sources.append(trunk)
    return Graph(proposer.layers, tuple(sources))


def proposer_of(graph: Graph) -> Proposer:
    layers, ends = list(graph.weighted.values()), graph.outputs
    starts = [0, *(end + 1 for end in ends[:-1])]
    spans = zip(starts, ends, strict=True)
    return Proposer(tuple(Branch(layers=tuple(layers[start:end]), head=layers[end]) for start, end in spans))


def seeded_proposer(blank: Proposer, scenes: Scenes, settings: Descent, session: Session) -> Proposer:
    """From random weights, in real numbers, and then rounded."""
    graph = graph_of(blank)
    network = RealNetwork(graph, session.rng("the proposer's first weights"), device())
    first_filters = network.parameters["0.weights"].detach()
    first_filters -= first_filters.mean((1, 2, 3), keepdim=True)  # blind to the exposure, which shifts the whole input
    for head in graph.outputs:
        network.parameters[f"{head}.bias"].detach().copy_(torch.tensor(_FIRST_OUTPUTS))
    _descend("Proposer", blank, network, scenes, settings, session)
    rng = session.rng("folding the proposer")
    inputs, _ = _draw(blank, scenes, _FOLDING_SCENES, rng, 1.0)
    ranged, reals = network.folded(as_input(inputs.shape[1:], as_tensor(inputs)))
    return proposer_of(ranged.quantised(reals))


def tuned_proposer(start: Proposer, scenes: Scenes, settings: Descent, session: Session) -> Proposer:
    """From trained weights, aware of the rounding."""
    graph = graph_of(start)
    network = RoundedNetwork(graph, graph.reals(), device())
    _descend("Proposer, in integers", start, network, scenes, settings, session)
    return proposer_of(network.quantised())


def _descend(
    name: str,
    shape: Proposer,
    network: RealNetwork | RoundedNetwork,
    scenes: Scenes,
    settings: Descent,
    session: Session,
) -> None:
    draw, loss = partial(_draw, shape, scenes), partial(_loss, network)
    task = Task(draw=draw, loss=loss, shard=_SHARD, round_steps=_ROUND_STEPS)
    minimise(network, task, settings, Stage(session, name, settings.min_steps, settings))


def _draw(
    shape: Proposer, scenes: Scenes, count: int, rng: np.random.Generator, _: float
) -> tuple[np.ndarray, np.ndarray]:
    """The scenes as the network takes them, and the targets of all their cells, head after head."""
    fresh = [scenes.draw(rng) for _ in range(-(-count // _ECHOES))]
    echoes = [fresh[number % len(fresh)].echo(number // len(fresh) % 2 == 1, rng) for number in range(count)]
    targets = [maps.reshape(count, -1, maps.shape[-1]) for maps in cell_targets(shape, echoes)]
    inputs = np.stack([proposer_input(scene.grey) for scene in echoes], dtype=np.int8)
    return inputs, np.concatenate(targets, axis=1, dtype=np.float16)


def _loss(network: RealNetwork | RoundedNetwork, inputs: Tensor, targets: Tensor) -> Tensor:
    """A focal loss on the scores, so that the many easy cells count little, and the error of each face's place."""
    _, height, width, channels = inputs.shape
    heads = network(as_input((height, width, channels), inputs))
    cells, targets = torch.cat([head.permute(0, 2, 3, 1).flatten(1, 2) for head in heads], 1).float(), targets.float()

    scores, is_face, weights = cells[..., 0], targets[..., 0], targets[..., _SCORE_WEIGHT]
    misses = (scores.sigmoid() - is_face).abs()
    focus = torch.where(is_face > 0, misses, misses.square())
    total = (functional.binary_cross_entropy_with_logits(scores, is_face, reduction="none") * focus * weights).sum()

    sides = targets[..., _SCORE_WEIGHT - 1, None].clamp(min=0.1)  # 0 where there is no face, and no share either
    errors = (cells[..., 1:] - targets[..., 1:_SCORE_WEIGHT]) / sides
    costs = functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=0.05).sum(-1)
    return (total + _PLACE_WEIGHT * (costs * targets[..., _PLACE_SHARE]).sum()) / (len(inputs) * 8)


def cell_targets(proposer: Proposer, scenes: Sequence[Scene]) -> list[np.ndarray]:
    """For each head, an array of (scenes, rows, columns, targets)."""
    marks = np.array(
        [
            (number, mark.centre.real, mark.centre.imag, mark.axis.real, mark.axis.imag, mark.doubtful, bool(mark.eyes))
            for number, scene in enumerate(scenes)
            for mark in scene.marks
        ],
        float,
    ).reshape(-1, 7)
    heads, shapes = [], proposer.map_shapes(SCENE_SIDE, SCENE_SIDE)
    for number, (stride, (rows, columns, _)) in enumerate(zip(proposer.strides, shapes, strict=True)):
        sides = _MIDDLE_SIDES if number else _FIRST_SIDES
        if number == len(shapes) - 1:
            sides = _LAST_SIDES if number else (sides[0], np.inf)
        targets = np.zeros((len(scenes), rows, columns, _PLACE_SHARE + 1), np.float32)
        targets[..., _SCORE_WEIGHT] = 1
        _assign(marks, stride, *sides, number == 0, targets)
        heads.append(targets)
    return heads


@kernel
def _assign(marks: np.ndarray, stride: int, least: float, most: float, first: bool, targets: np.ndarray) -> None:
    """The cells at a face's centre must find it. Those around them may, and must place it rightly if they do."""
    _, rows, columns, _ = targets.shape
    nearest = np.full(targets.shape[:3], np.inf)
    for mark in marks:
        scene, doubtful, has_eyes = int(mark[0]), mark[5], mark[6]
        x, y, axis_x, axis_y = mark[1] / stride, mark[2] / stride, mark[3] / stride, mark[4] / stride
        side = np.hypot(axis_x, axis_y)
        if side > most * _MARGIN or (side < least / _MARGIN and not first):
            continue
        required = not doubtful and least <= side <= most
        # A cell sees the picture around its own top left corner, so none is centred on the last strip.
        seen_x, seen_y = min(max(x - 1 / stride, 0), columns - 1), min(max(y - 1 / stride, 0), rows - 1)
        core, ring = max(0.65, 0.17 * side), max(1.1, (0.5 if doubtful else 0.33) * side)
        shrink = min(_LONGEST_SIDE / side, 1.0)
        for row in range(max(int(np.ceil(seen_y - ring)), 0), min(int(seen_y + ring) + 1, rows)):
            for column in range(max(int(np.ceil(seen_x - ring)), 0), min(int(seen_x + ring) + 1, columns)):
                distance = max(abs(column - seen_x), abs(row - seen_y))
                cell, finds = targets[scene, row, column], required and distance <= core
                rank = distance + (0 if finds else 100) + (100 if doubtful else 0)
                if rank < nearest[scene, row, column]:
                    nearest[scene, row, column] = rank
                    share = 0.25 / (core * core)  # a face counts the same, however many cells it has
                    cell[0], cell[_SCORE_WEIGHT] = finds, 2 * share if finds else 0
                    cell[1], cell[2] = x - column, y - row
                    cell[3], cell[4], cell[5] = axis_x * shrink, axis_y * shrink, side * shrink
                    usable = not doubtful and side >= least / _MARGIN
                    cell[_PLACE_SHARE] = usable * share * (1 if finds else 0.15) * (1 if has_eyes else 0.5)
