"""Changes to a trained network's last layer: other heads, fewer outputs, calibrated scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ffp.errors import FfpError
from ffp.layers import Weighted
from ffp.model_file import CLASSES
from ffp.network import Head, Network
from training.architectures import SIGNED
from training.data.names import matching_class
from training.dataset import Dataset, head_columns, outputs_of, prepare
from training.gradient.graph import Graph
from training.quantise import dequantise_layer, quantise_layer

_SHARPNESS_CHOICES = np.geomspace(0.25, 4, 81)


def has_dense_outputs(network: Network) -> bool:
    last = network.layers[-1]
    return isinstance(last, Weighted) and last.shared and last.groups == 1 and network.shapes[-1][:2] == (1, 1)


def with_heads(network: Network, heads: Sequence[Head]) -> Network:
    """Outputs that `network` already has keep their weights; new ones start at zero."""
    if tuple(heads) == network.heads:
        return network
    if not has_dense_outputs(network):
        raise FfpError("only a network that ends in a dense layer can be given other classes")
    last = network.weighted_layers[-1]
    old = {output: row for row, output in enumerate(outputs_of(network.heads))}
    rows = np.array([old.get(output, -1) for output in outputs_of(heads)])
    weights, bias, shift = last.weights[rows], last.bias[rows], last.shift[rows]
    weights[rows < 0], bias[rows < 0], shift[rows < 0] = 0, 0, last.shift.min()
    last = replace(last, weights=weights, bias=bias, shift=shift, clamp=SIGNED if (rows < 0).any() else last.clamp)
    return replace(network, layers=(*network.layers[:-1], last), heads=tuple(heads))


def with_class_names(network: Network, names: Sequence[str]) -> Network:
    """Respells the network's classes as `names` has them, so that `3 happy` keeps the weights of `happy`."""
    head = next(head for head in network.heads if head.name == CLASSES)
    new = {matching_class(name, head.labels): name for name in names if name not in head.labels}
    labels = tuple(old if old in names else new.get(number, old) for number, old in enumerate(head.labels))
    heads = tuple(replace(head, labels=labels) if other is head else other for other in network.heads)
    return replace(network, heads=heads)


def calibrated(network: Network, dataset: Dataset) -> Network:
    """Scales the class logits so that the scores best predict the clear labels of held-out examples."""
    clear, columns = dataset[dataset.labels >= 0], head_columns(network.heads)[CLASSES]
    last = network.weighted_layers[-1]
    unit = 2.0**-last.fraction_bits
    low, high = (bound * unit for bound in last.clamp)
    logits = network.run(prepare(network, clear.inputs))[:, columns] * unit
    logits -= logits.mean(axis=1, keepdims=True)
    doubt = 1 / (len(clear) + 2)  # a few examples without an error do not prove certainty
    wanted = np.eye(logits.shape[1])[clear.labels] * (1 - doubt) + doubt / logits.shape[1]

    def offset_for(sharpness: float) -> float:
        """Softmax ignores what all logits share, so the top one may move to where the clamp seldom reaches it."""
        return float(np.clip(high / 2 - np.median(logits.max(axis=1)) * sharpness, low / 2, 0))

    def loss(sharpness: float) -> float:
        clamped = np.clip(logits * sharpness + offset_for(sharpness), low, high)
        return float(np.mean(np.logaddexp.reduce(clamped, axis=1) - (wanted * clamped).sum(axis=1)))

    sharpness = min(_SHARPNESS_CHOICES, key=loss)
    input_bits = Graph.chain(network.layers).input_fraction_bits(len(network.layers) - 1)
    weights, bias = dequantise_layer(last, input_bits)
    weights[columns] = (weights[columns] - weights[columns].mean(axis=0)) * sharpness
    bias[columns] = (bias[columns] - bias[columns].mean()) * sharpness + offset_for(sharpness)
    last = quantise_layer(last, (weights, bias), input_bits)
    return replace(network, layers=(*network.layers[:-1], last))
