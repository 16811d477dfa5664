"""The two identity networks. The last layer of each is fitted by linear discriminant analysis (LDA)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.linalg

from ffp.crop import Preprocessing
from ffp.layers import Shape
from ffp.network import Head, Network
from host.identity.gallery import EDGES, IDENTITY
from host.identity.portrait import network_inputs
from training.architectures import Sketch
from training.data.jitter import Jitter
from training.dataset import Dataset
from training.detector.photos import Photo
from training.identity import edges, retakes
from training.identity.contrast import contrasted
from training.identity.crowd import Crowd
from training.identity.portraits import crowd_portraits
from training.quantise import quantise_layer
from training.session import Session

STEPS = 3000

_JITTER = Jitter(shift=0.035, zoom=0.05, stretch=0.03, roll=0.07)
_MIRROR_WEIGHT, _STUDIO_WEIGHT = 0.15, 0.25  # of these changes to a portrait, beside the jitter's 1
_SHRINKAGE = 0.03  # of the mean variance: a real face also varies in ways that none of these changes shows
_OUTPUT_LENGTH = 330  # of a typical row of outputs, which leaves room in a byte for five deviations
_BATCH = 256


def fit_networks(photos: Sequence[Photo], session: Session, steps: int = STEPS) -> dict[str, Network]:
    portraits = np.ascontiguousarray(crowd_portraits(photos, session.rng("portraits")).swapaxes(0, 1))
    return {
        IDENTITY: _learnt_network(Crowd.of(photos), np.concatenate(portraits), session, steps),
        EDGES: _edges_network(portraits[0], portraits[1], session.rng("jitter")),
    }


def _learnt_network(crowd: Crowd, portraits: np.ndarray, session: Session, steps: int) -> Network:
    sketch = _sketch((retakes.SIDE, retakes.SIDE, 1)).convolution(24, 4, 2, 1).convolution(32, 3, 2, 1)
    sketch.convolution(48, 3, 1, 1).convolution(96, 3, 2, 1).convolution(32, 1)
    network = contrasted(sketch.network([_outputs(256)]), crowd, steps, session)
    rng, changes = session.rng("retakes"), []
    for start in range(0, len(crowd), _BATCH):
        before, after = retakes.retakes(crowd.draw(min(_BATCH, len(crowd) - start), rng), 2, rng)[..., None]
        changes.append(_last_inputs(network, after) - _last_inputs(network, before))
    # The steadiest directions are traits that many people share. They are damped, or look-alikes would get names.
    return _with_projection(network, features(network, portraits), _scatter(np.concatenate(changes)) / 2, evenness=0.5)


def _edges_network(taken: np.ndarray, in_studio: np.ndarray, rng: np.random.Generator) -> Network:
    sketch = _sketch(edges.INPUT_SHAPE)
    for layer in edges.LAYERS:
        sketch.add(layer)
    network = sketch.network([_outputs(192)])
    either = np.concatenate([taken[::2], in_studio[1::2]])
    jittered, _ = _JITTER.apply(Dataset.of_classes(either, np.zeros(len(either), int), ["face"]), rng)
    plain, as_taken, as_in_studio = (features(network, portraits) for portraits in (either, taken, in_studio))
    within = (
        _scatter(features(network, jittered) - plain)
        + _MIRROR_WEIGHT * _scatter(features(network, either[:, :, ::-1].copy()) - plain)
        + _STUDIO_WEIGHT * _scatter(as_in_studio - as_taken)
    )
    return _with_projection(network, np.concatenate([as_taken, as_in_studio]), within, evenness=0)


def _sketch(input_shape: Shape) -> Sketch:
    return Sketch(input_shape, Preprocessing(normalise=False))  # a portrait is equalised already


def _outputs(count: int) -> Head:
    return Head(name=IDENTITY, labels=tuple(map(str, range(count))), kind="linear")


def features(network: Network, portraits: np.ndarray) -> np.ndarray:
    """A row for each portrait: the very integers that the last layer reads on a device."""
    batches = (portraits[start : start + _BATCH] for start in range(0, len(portraits), _BATCH))
    return np.concatenate([_last_inputs(network, network_inputs(batch, network.input_shape)) for batch in batches])


def _last_inputs(network: Network, inputs: np.ndarray) -> np.ndarray:
    return network.run(inputs.astype(np.int16), depth=len(network.layers) - 1).reshape(len(inputs), -1)


def _scatter(changes: np.ndarray) -> np.ndarray:
    changes = changes.astype(float)
    return changes.T @ changes / len(changes)


def _with_projection(network: Network, everyone: np.ndarray, within: np.ndarray, evenness: float) -> Network:
    """With its last layer fitted to the crowd's features, and to the scatter of one face's.

    Each output is divided by its ratio of those two variances, to the power of `evenness`.
    """
    total, last = np.cov(everyone.T), replace(network.weighted_layers[-1], fraction_bits=0)
    within = within + _SHRINKAGE * total.diagonal().mean() * np.eye(len(total))
    directions, ratios = discriminants(total, within, last.channels)
    deviations = ratios**-evenness
    directions = directions * (deviations * _OUTPUT_LENGTH / np.linalg.norm(deviations))[:, None]
    real = directions.reshape(last.weights.shape), -directions @ everyone.mean(axis=0)
    return replace(network, layers=(*network.layers[:-1], quantise_layer(last, real, input_bits=0)))


def discriminants(total: np.ndarray, within: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """As rows, the directions in which faces vary most for how much one face does, and those ratios of variances.

    Each is scaled to a variance of 1 over all faces, so that what many faces share makes no two of them similar.
    """
    ratios, vectors = scipy.linalg.eigh(total, within)
    return (vectors[:, -count:] / np.sqrt(ratios[-count:])).T[::-1], ratios[-count:][::-1]
