"""Trains the check on the proposer's own candidates, which are mined afresh from new scenes as it goes."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ffp.crop import normalise
from ffp.detector import Detector, Square
from ffp.detector.detector import CHECK_OUTPUTS, LOGIT_BITS
from ffp.detector.grouping import Candidates
from ffp.detector.square import SHARE_BITS, SUBPIXEL_BITS
from ffp.network import Network
from training.detector.photos import Mark
from training.detector.scenes import Scenes
from training.gradient.devices import as_tensor, device
from training.gradient.graph import Graph
from training.gradient.layers import as_input, as_rows
from training.gradient.loop import Task, minimise
from training.gradient.real import RealNetwork
from training.gradient.rounded import RoundedNetwork
from training.session import Session, Stage
from training.settings import Descent

_SHARD = 128  # crops
_ROUND_STEPS = 64  # that one round of mining serves
_CROPS_A_SCENE = 110  # that are drawn for each one mined. A scene gives about 35, so each is seen three times
_FOLDING_CROPS = 4096
_MINING_SCORE = -36  # below any useful `candidate_score`, so that there are enough false candidates
_CANDIDATES_A_SCENE = 20

# The check's score is added to the proposer's. Its logit is divided by this, which gives the proposer's that much say.
_PROPOSER_SAY = 1.5
_SHARE_GAIN = 1 << SHARE_BITS - LOGIT_BITS  # from a share of the side to an output
_COLUMNS = {label: column for column, label in enumerate(CHECK_OUTPUTS.labels)}
_LOSS_WEIGHTS = {"score": 3.0, "facing": 0.3, "square": 0.5, "box": 0.25, "eyes": 1.0}

# In a mirror these outputs change sign, and the eyes change places.
_MIRROR_SIGNS = np.array([-1 if label in ("x", "axis_y", "left_x", "right_x") else 1 for label in _COLUMNS], np.float32)
_MIRROR_ORDER = [*range(_COLUMNS["left_x"]), *(_COLUMNS[at] for at in ("right_x", "right_y", "left_x", "left_y"))]

Example = tuple[tuple[float, ...], tuple[float, ...]]  # for each output, its target and its weight in the loss


@dataclass(frozen=True)
class Crops:
    inputs: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def batch(self, count: int, rng: np.random.Generator) -> "Crops":
        """A random choice, of which every second one is mirrored."""
        rows = rng.permutation(max(count, len(self.inputs)))[:count] % len(self.inputs)
        inputs, targets, weights = self.inputs[rows], self.targets[rows], self.weights[rows]
        inputs[::2] = inputs[::2, :, ::-1]
        targets[::2], weights[::2] = (targets[::2] * _MIRROR_SIGNS)[:, _MIRROR_ORDER], weights[::2, _MIRROR_ORDER]
        return Crops(inputs, targets, weights)


def seeded_check(detector: Detector, scenes: Scenes, settings: Descent, session: Session) -> Network:
    """A check for the detector's proposer: from random weights, in real numbers, and then rounded."""
    blank = detector.check
    network = RealNetwork(Graph.chain(blank.layers), session.rng("the check's first weights"), device())
    _descend("Check", detector, network, scenes, settings, session)
    inputs, *_ = _draw(detector, scenes, _FOLDING_CROPS, session.rng("folding the check"), 1.0)
    ranged, reals = network.folded(as_input(blank.input_shape, as_tensor(inputs)))
    return replace(blank, layers=ranged.quantised(reals).layers)


def tuned_check(detector: Detector, scenes: Scenes, settings: Descent, session: Session) -> Network:
    """From the detector's own check, aware of the rounding."""
    graph = Graph.chain(detector.check.layers)
    network = RoundedNetwork(graph, graph.reals(), device())
    _descend("Check, in integers", detector, network, scenes, settings, session)
    return replace(detector.check, layers=network.quantised().layers)


def _descend(
    name: str,
    detector: Detector,
    network: RealNetwork | RoundedNetwork,
    scenes: Scenes,
    settings: Descent,
    session: Session,
) -> None:
    draw, loss = partial(_draw, detector, scenes), partial(_loss, detector.check, network)
    task = Task(draw=draw, loss=loss, shard=_SHARD, round_steps=_ROUND_STEPS)
    minimise(network, task, settings, Stage(session, name, settings.min_steps, settings))


def _draw(detector: Detector, scenes: Scenes, count: int, rng: np.random.Generator, _: float) -> list[np.ndarray]:
    batch = mine(detector, scenes, -(-count // _CROPS_A_SCENE), rng).batch(count, rng)
    return [batch.inputs, batch.targets, batch.weights]


def _loss(
    shape: Network, network: RealNetwork | RoundedNetwork, inputs: Tensor, targets: Tensor, weights: Tensor
) -> Tensor:
    outputs = as_rows(network(as_input(shape.input_shape, inputs))[0]).float()
    logits = torch.stack([outputs[:, 0] * _PROPOSER_SAY, outputs[:, 1]], 1)
    choices = functional.binary_cross_entropy_with_logits(logits, targets[:, :2], weights[:, :2], reduction="sum")
    places = functional.smooth_l1_loss(outputs[:, 2:], targets[:, 2:], reduction="none", beta=0.1) * weights[:, 2:]
    return (choices + places.sum()) / len(inputs)


def mine(detector: Detector, scenes: Scenes, count: int, rng: np.random.Generator) -> Crops:
    """The crops of the best candidates in `count` new scenes, each as proposed and once a little displaced."""
    proposer, framing = detector.proposer, detector.framing
    pixels, examples = [], []
    for _ in range(count):
        scene = scenes.draw(rng)
        maps = proposer.run(scene.grey)
        best = max(int(cells[..., 0].max()) for cells in maps)  # even a proposer that has learned little gives one
        candidates = Candidates(maps, proposer.strides, min(_MINING_SCORE, best))
        for shifts in rng.normal(0, (0.05, 0.05, 0.08, 0.1), (_CANDIDATES_A_SCENE, 4)).tolist():
            if not candidates:
                break
            candidate = candidates.take_best()
            candidates.drop_inside(candidate.square.centre, (candidate.side * 3 >> 2,) * 2)
            centre, axis = (complex(*point) for point in (candidate.square.centre, candidate.square.axis))
            near = [mark for mark in scene.marks if abs(mark.centre - centre / (1 << SUBPIXEL_BITS)) < mark.side]
            for shift, turn in ((0, 1), (complex(*shifts[:2]), cmath.exp(complex(*shifts[2:])))):
                square = Square(_rounded(centre + shift * axis), _rounded(axis * turn))
                pixels.append(framing.crop(square).sample(scene.grey))
                examples.append(example_of(square, candidate.side * abs(turn), near))
    targets, weights = np.array(examples, np.float32).transpose(1, 0, 2)
    useful = weights.any(axis=1) | ~weights.any()
    return Crops(normalise(np.array(pixels)[useful]), targets[useful], weights[useful])


def _rounded(point: complex) -> tuple[int, int]:
    return round(point.real), round(point.imag)


def example_of(square: Square, side: float, marks: Sequence[Mark]) -> Example:
    """A crop that frames a face well is one, a crop that misses is none, and one in between may be called either."""
    unit = 1 << SUBPIXEL_BITS
    centre, axis, side = complex(*square.centre) / unit, complex(*square.axis) / unit or 1, max(side / unit, 1)
    nothing = (0.0,) * (len(_COLUMNS) - 1)

    def misfit(mark: Mark) -> float:
        """1 at the limit of a good framing, in place, size or tilt."""
        change = cmath.log(mark.axis / axis)
        return max(abs(mark.centre - centre) / mark.side / 0.25, abs(change.real) / 0.4, abs(change.imag) / 0.65)

    mark = min(marks, key=misfit, default=None)
    if mark is None or (fit := misfit(mark)) > 1.8:
        # A doubtful region may be a crowd, in which anything could be a face.
        in_crowd = any(
            m.doubtful and not m.eyes and abs(m.centre - centre) < m.side / 2 and side < 2 * m.side for m in marks
        )
        return (0.0, *nothing), (_LOSS_WEIGHTS["score"] * (not in_crowd), *nothing)
    if mark.doubtful or fit > 1.4:
        return (0.0, *nothing), (0.0, *nothing)

    box = complex(*mark.shape) * mark.side / side - (1 + 1j)
    left, right = ((eye - centre) / axis for eye in mark.eyes or (centre, centre))
    shares = ((mark.centre - centre) / axis, mark.axis / axis - 1, box, left, right)
    knows_facing = not math.isnan(mark.facing)
    targets = [_SHARE_GAIN * min(max(part, -1), 1) for share in shares for part in (share.real, share.imag)]
    weights = (
        _LOSS_WEIGHTS["score"] * (fit <= 1),
        _LOSS_WEIGHTS["facing"] * knows_facing,
        *[_LOSS_WEIGHTS["square"] * (1 if mark.eyes else 0.4)] * 4,
        *[_LOSS_WEIGHTS["box"] * (1 if mark.eyes else 0.4)] * 2,
        *[_LOSS_WEIGHTS["eyes"] * mark.eye_trust] * 4,
    )
    return (1.0, mark.facing if knows_facing else 0.0, *targets), weights
