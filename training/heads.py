"""Changes to a trained network's last layer: other heads, fewer outputs, calibrated scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ffp.errors import FfpError
from ffp.layers import Weighted
from ffp.model_file import CLASSES
from ffp.network import Head, Network
from training.architectures import SIGNED
from training.dataset import Dataset, head_columns, prepare
from training.quantise import dequantise, input_fraction_bits, quantise_layer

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
    old = {output: row for row, output in enumerate(_outputs(network.heads))}
    rows = np.array([old.get(output, -1) for output in _outputs(heads)])
    weights, bias, shift = last.weights[rows], last.bias[rows], last.shift[rows]
    weights[rows < 0], bias[rows < 0], shift[rows < 0] = 0, 0, last.shift.min()
    last = replace(last, weights=weights, bias=bias, shift=shift, clamp=SIGNED if (rows < 0).any() else last.clamp)
    return replace(network, layers=(*network.layers[:-1], last), heads=tuple(heads))


def calibrated(network: Network, dataset: Dataset) -> Network:
    """Scales the class logits so that the scores best predict the clear labels of held-out examples."""
    clear, columns = dataset[dataset.labels >= 0], head_columns(network.heads)[CLASSES]
    last = network.weighted_layers[-1]
    logits = network.run(prepare(network, clear.inputs))[:, columns] * 2.0**-last.fraction_bits
    margins = logits - logits[np.arange(len(clear)), clear.labels, None]
    sharpness = min(_SHARPNESS_CHOICES, key=lambda factor: np.logaddexp.reduce(margins * factor, axis=1).mean())

    # Softmax ignores what all logits share, so that goes, and the typical top logit lands well inside the clamp.
    weights, bias = dequantise(network)[-1]
    typical_top = np.median(logits.max(axis=1) - logits.mean(axis=1)) * sharpness
    offset = min(last.clamp[1] * 2.0**-last.fraction_bits / 2 - typical_top, 0)
    weights[columns] = (weights[columns] - weights[columns].mean(axis=0)) * sharpness
    bias[columns] = (bias[columns] - bias[columns].mean()) * sharpness + offset
    last = quantise_layer(last, (weights, bias), input_fraction_bits(network)[-1])
    return replace(network, layers=(*network.layers[:-1], last))


def _outputs(heads: Sequence[Head]) -> list[tuple[str, str]]:
    return [(head.name, label) for head in heads for label in head.labels]
