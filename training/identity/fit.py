"""From named portraits to a gallery: Fisher's ratio selects DCT coefficients, and LDA becomes a dense layer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.linalg

from ffp.errors import FfpError
from ffp.layers import Weighted
from ffp.network import Head, Network
from host.identity.gallery import MAX_PHOTOS, Gallery
from training.architectures import Sketch
from training.data.jitter import Jitter
from training.dataset import Dataset
from training.identity import dct
from training.identity.crowd import Crowd
from training.quantise import quantise_layer

SELECTED = 192  # of the 240 coefficients
OUTPUTS = Head(name="identity", labels=tuple(map(str, range(96))), kind="linear")

_VIEWS = 48  # of each photo, and as many of its mirror image
_JITTER = Jitter(shift=0.035, zoom=0.05, stretch=0.03, roll=0.07)
_CROWD_WEIGHT = 5  # in people
_SHRINKAGE = 80.0  # variance that is added to each coefficient's: a few photos understate how a face varies
_TYPICAL_OUTPUT = 32


def fit_gallery(names: Sequence[str], portraits: np.ndarray) -> Gallery:
    if len(names) > MAX_PHOTOS:
        raise FfpError(f"a gallery holds at most {MAX_PHOTOS:,} photos, not {len(names):,}")
    crowd = Crowd.load()
    rows = np.array([dct.coefficients(_views(portrait)) for portrait in portraits], np.int16)
    rows = rows.reshape(len(names), 2 * _VIEWS, len(crowd.mean))
    centre, between, within = _scatter(rows, np.array(names), crowd)
    layer = _dense(discriminants(between, within + _SHRINKAGE * np.eye(len(centre))), centre, between + within)
    network = Network(
        input_shape=dct.INPUT_SHAPE, layers=(dct.DCT, layer), heads=(OUTPUTS,), preprocessing=dct.PREPROCESSING
    )
    templates = layer.apply(rows.reshape(-1, *dct.SHAPE)).reshape(*rows.shape[:2], layer.channels)
    return Gallery(names=tuple(names), portraits=portraits, network=network, templates=templates.astype(np.int8))


def discriminants(between: np.ndarray, within: np.ndarray) -> np.ndarray:
    """The directions that best part people, as rows. Coefficients with a low Fisher's ratio have no weight."""
    selected = np.argsort(-np.diag(between) / np.diag(within), kind="stable")[:SELECTED]
    square = np.ix_(selected, selected)
    _, vectors = scipy.linalg.eigh(between[square], within[square])
    directions = np.zeros((len(OUTPUTS.labels), len(between)))
    directions[:, selected] = vectors.T[::-1][: len(directions)]
    return directions


def _views(portrait: np.ndarray) -> np.ndarray:
    """The portrait as a camera and a detector might frame it again. Every portrait gets the same changes."""
    copies = Dataset.of_classes(np.tile(portrait, (_VIEWS, 1, 1)), np.zeros(_VIEWS, int), ["face"])
    views, _ = _JITTER.apply(copies, np.random.default_rng(0))
    views[0] = portrait
    return np.concatenate([views, views[:, :, ::-1]])


def _scatter(rows: np.ndarray, names: np.ndarray, crowd: Crowd) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean face, and the covariances between people and within one. Each person counts once."""
    people = np.unique(names)
    means, within = np.zeros((len(people), rows.shape[2])), np.zeros((rows.shape[2],) * 2)
    for number, person in enumerate(people):
        own = rows[names == person].reshape(-1, rows.shape[2])
        means[number] = own.mean(axis=0)
        within += np.cov(own.T, bias=True) / len(people)
    total = len(people) + _CROWD_WEIGHT
    centre = (means.sum(axis=0) + _CROWD_WEIGHT * crowd.mean) / total
    between = (means - centre).T @ (means - centre) + _CROWD_WEIGHT * crowd.axes.T @ crowd.axes
    return centre, between / total, within


def _dense(directions: np.ndarray, centre: np.ndarray, covariance: np.ndarray) -> Weighted:
    """One scale for all outputs keeps their angles; the widest output's deviation sets it."""
    directions = directions * _TYPICAL_OUTPUT / np.sqrt(np.vecdot(directions @ covariance, directions).max())
    blank = replace(Sketch(dct.SHAPE, None).network([OUTPUTS]).weighted_layers[0], fraction_bits=0)
    return quantise_layer(blank, (directions.reshape(blank.weights.shape), -directions @ centre), input_bits=0)
