"""The last layer of the identity network, by linear discriminant analysis (LDA) with each portrait as one person."""

from dataclasses import replace

import numpy as np
import scipy.linalg

from ffp.crop import Preprocessing
from ffp.network import Head, Network
from training.architectures import Sketch
from training.data.jitter import Jitter
from training.dataset import Dataset
from training.identity.edges import CELLS, EDGES, INPUT_SHAPE, SHAPE, edge_sums
from training.quantise import quantise_layer

OUTPUTS = Head(name="identity", labels=tuple(map(str, range(192))), kind="linear")

_JITTER = Jitter(shift=0.035, zoom=0.05, stretch=0.03, roll=0.07)
_MIRROR_WEIGHT, _STUDIO_WEIGHT = 0.15, 0.25  # of these changes to a portrait, beside the jitter's 1
_SHRINKAGE = 0.03  # of the mean variance: a real face also varies in ways that none of these changes shows
_OUTPUT_DEVIATION = 24  # leaves room in a byte for five of them


def fit_network(crowd: np.ndarray, rng: np.random.Generator) -> Network:
    """From `crowd_portraits`."""
    taken, in_studio = np.ascontiguousarray(crowd.swapaxes(0, 1))
    either = np.concatenate([taken[::2], in_studio[1::2]])
    jittered, _ = _JITTER.apply(Dataset.of_classes(either, np.zeros(len(either), int), ["face"]), rng)
    everyone = edge_sums(np.concatenate([taken, in_studio]))
    total = np.cov(everyone.T)
    within = (
        _scatter_of_change(either, jittered)
        + _MIRROR_WEIGHT * _scatter_of_change(either, either[:, :, ::-1].copy())
        + _STUDIO_WEIGHT * _scatter_of_change(taken, in_studio)
        + _SHRINKAGE * total.diagonal().mean() * np.eye(len(total))
    )
    directions = _OUTPUT_DEVIATION * discriminants(total, within, len(OUTPUTS.labels))
    blank = replace(Sketch(SHAPE, None).network([OUTPUTS]).weighted_layers[0], fraction_bits=0)
    real = directions.reshape(blank.weights.shape), -directions @ everyone.mean(axis=0)
    return Network(
        input_shape=INPUT_SHAPE,
        layers=(EDGES, CELLS, quantise_layer(blank, real, input_bits=0)),
        heads=(OUTPUTS,),
        preprocessing=Preprocessing(normalise=False),  # a portrait is equalised already
    )


def discriminants(total: np.ndarray, within: np.ndarray, count: int) -> np.ndarray:
    """As rows, the directions in which faces vary most for how much one face does.

    Each is scaled to a variance of 1 over all faces, so that what many faces share makes no two of them similar.
    """
    ratios, vectors = scipy.linalg.eigh(total, within)
    return (vectors[:, -count:] / np.sqrt(ratios[-count:])).T[::-1]


def _scatter_of_change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    changes = (edge_sums(after) - edge_sums(before)).astype(float)
    return changes.T @ changes / len(changes)
