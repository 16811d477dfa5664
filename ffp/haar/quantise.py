"""How a stage of floating-point trees becomes a stage of integer stumps."""

import itertools
import math
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ffp.errors import FfpError
from ffp.haar.cascade import GATEWARE, LBP_CODES, SOFTWARE, FeatureKind, Precision, Rectangle, Stage, Stump

# Some published cascades have a few leaves a million times their others, which the gateware would round to zero.
_MAX_GAIN_RATIO = 256
_MAX_TRIED_STUMPS = 8  # a stage this small may come through all the same, and every case can be tried
_OPENCV_ALLOWANCE = 1e-5  # OpenCV lowers each stage's threshold by this


class Node(NamedTuple):
    """Goes left if the weighted sum is below threshold x the deviation, or if an LBP code is among `codes`.

    A child is a node or a leaf's value.
    """

    rectangles: tuple[Rectangle, ...]
    threshold: float
    left: "Node | float"
    right: "Node | float"
    kind: FeatureKind = FeatureKind.UPRIGHT
    codes: int = 0


FloatStage = tuple[list[Node], float]  # trees, and the least sum of their leaves that passes


class _Step(NamedTuple):
    """From a node to one of its children, which changes the tree's value by `gain`."""

    node: Node
    left: bool
    gain: float


def _resting_value(child: Node | float) -> float:
    """The leaf that a window counts for until it takes a further step."""
    while isinstance(child, Node):
        child = child.left if isinstance(child.right, Node) and not isinstance(child.left, Node) else child.right
    return child


def _chains(node: Node | float) -> Iterator[list[_Step]]:
    """The way to each node that has two leaves, and on to its left one. A step that chains share gains only once."""
    if not isinstance(node, Node):
        yield []
        return
    children = [(True, node.left), (False, node.right)]
    for left, child in [pair for pair in children if isinstance(pair[1], Node)] or children[:1]:
        gain = _resting_value(child) - _resting_value(node)
        for number, rest in enumerate(_chains(child)):
            yield [_Step(node, left, 0 if number else gain), *rest]


def stump_count(tree: Node) -> int:
    return sum(map(len, _chains(tree)))


def precision_for(stages: Sequence[FloatStage]) -> Precision:
    """The gateware's, unless the gateware could not run the stages, or its rounding would change their hits."""
    for trees, threshold in stages:
        steps = [step for tree in trees for chain in _chains(tree) for step in chain]
        if any(node.kind is not FeatureKind.UPRIGHT or not _holds(GATEWARE, node.threshold) for node, *_ in steps):
            return SOFTWARE
        gains = [abs(step.gain) for step in steps if step.gain]
        if gains and max(gains) > _MAX_GAIN_RATIO * statistics.median(gains):
            coarse, fine = (quantise_stage(trees, threshold, precision) for precision in (GATEWARE, SOFTWARE))
            if len(steps) > _MAX_TRIED_STUMPS or _verdicts(coarse) != _verdicts(fine):
                return SOFTWARE
    return GATEWARE


def _verdicts(stage: Stage) -> list[bool]:
    """Whether the stage passes, for every set of its stumps that could vote."""
    return [stage.bias + sum(votes) >= 0 for votes in itertools.product(*((0, stump.vote) for stump in stage.stumps))]


def quantise_stage(trees: Sequence[Node], threshold: float, precision: Precision = GATEWARE) -> Stage:
    """The integer stage for one that passes when its trees' leaves sum to at least `threshold`."""
    steps = [(step, step is not chain[-1]) for tree in trees for chain in _chains(tree) for step in chain]
    votes = np.array([step.gain for step, _ in steps])
    bias = sum(map(_resting_value, trees)) - threshold
    if not all(map(math.isfinite, [bias, *votes, *(step.node.threshold for step, _ in steps)])):
        raise FfpError("a threshold or leaf is not a finite number")
    # Trainers put the threshold exactly on a sum that a face gave, so rounding must not push that sum below it.
    allowance = math.ceil(math.sqrt(len(steps)) / 2)
    bias += _OPENCV_ALLOWANCE if precision == SOFTWARE else 0
    extreme = max(abs(bias + votes.clip(min=0).sum()), abs(bias + votes.clip(max=0).sum()), 1e-6)
    scale = min(
        ((1 << precision.vote_bits - 1) - 1) / np.abs(votes).max(initial=1e-6),
        ((1 << precision.score_bits - 1) - len(steps) - 2 * allowance) / extreme,
    )
    stumps = tuple(_stump(step, round(step.gain * scale), gates, precision) for step, gates in steps)
    return Stage(stumps, round(bias * scale) + allowance)


def _stump(step: _Step, vote: int, gates: bool, precision: Precision) -> Stump:
    rectangles, kind, codes = step.node.rectangles, step.node.kind, step.node.codes
    if kind is FeatureKind.LBP:
        return Stump(rectangles, 0, vote, gates, kind, codes if step.left else ~codes % (1 << LBP_CODES))
    threshold = _quantise_threshold(step.node.threshold, precision)
    # The norm is odd, so with this the limit always rounds down, and the negated test is the exact opposite.
    if gates and threshold % (1 << precision.limit_shift) == 0:
        threshold += 1
    if step.left:
        return Stump(rectangles, threshold, vote, gates, kind)
    return Stump(tuple(part._replace(weight=-part.weight) for part in rectangles), -threshold, vote, gates, kind)


def _holds(precision: Precision, threshold: float) -> bool:
    return abs(threshold) * (1 << precision.threshold_fraction_bits) < (1 << precision.threshold_bits - 1) - 1


def _quantise_threshold(threshold: float, precision: Precision) -> int:
    if not _holds(precision, threshold):
        limit = 1 << precision.threshold_bits - precision.threshold_fraction_bits - 1
        raise FfpError(f"a stump's threshold must lie between -{limit} and {limit}, not at {threshold}")
    fixed = round(threshold * (1 << precision.threshold_fraction_bits))
    # A sum of zero is common, and is strictly below a threshold only if that is positive.
    return fixed if threshold > 0 else min(fixed, -1)
