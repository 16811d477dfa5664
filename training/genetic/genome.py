"""A network's weights and biases as one vector of integers."""

import math
from dataclasses import replace

import numpy as np

from ffp.layers import BIAS_BITS, MAX_SHIFT, Weighted
from ffp.network import Network
from training.quantise import with_weighted_layers

_TYPICAL_ACTIVATION = 64  # a bias must move this much further than a weight to have the same effect


class Genome:
    """The layout of the genes of `network.layers[first:]`: for each weighted layer, its weights and then its bias."""

    def __init__(self, network: Network, first: int = 0) -> None:
        self.network, self.first = network, first
        self.offsets: dict[int, tuple[int, int]] = {}  # by layer number: where its weights and its bias start
        genes, limits, steps, size = [], [], [], 0
        largest = max(layer.weights.size for layer in network.layers[first:] if isinstance(layer, Weighted))
        for number, layer in enumerate(network.layers):
            if number >= first and isinstance(layer, Weighted):
                self.offsets[number] = size, size + layer.weights.size
                size += layer.weights.size + layer.bias.size
                # A gene of a small layer counts for more, and at full steps would decide every selection.
                step = 2.0 ** (layer.weight_bits - 8) * (layer.weights.size / largest) ** 0.25
                for values, bits, scale in (
                    (layer.weights, layer.weight_bits, step),
                    (layer.bias, BIAS_BITS, step * _TYPICAL_ACTIVATION),
                ):
                    genes.append(values.ravel())
                    limits.append(np.full(values.size, 1 << bits - 1))
                    steps.append(np.full(values.size, scale))
        self.genes = np.concatenate(genes, dtype=np.int32)  # those of `network` itself
        self.low, self.high = -np.concatenate(limits, dtype=np.int32), np.concatenate(limits, dtype=np.int32) - 1
        self.steps = np.concatenate(steps, dtype=np.float32)  # how far a mutation of 1 moves each gene

    def decode(self, genes: np.ndarray) -> Network:
        layers = list(self.network.layers)
        for number, (start, middle) in self.offsets.items():
            layer = layers[number]
            if isinstance(layer, Weighted):
                weights, bias = genes[start:middle], genes[middle : middle + layer.bias.size]
                layers[number] = replace(
                    layer, weights=weights.reshape(layer.weights.shape), bias=bias.reshape(layer.bias.shape)
                )
        return replace(self.network, layers=tuple(layers))


def randomised(blank: Network, prepared: np.ndarray, rng: np.random.Generator) -> Network:
    """Random weights, with the shifts that keep each layer's outputs for these inputs in a useful range."""
    network = blank
    for index, layer in enumerate(blank.weighted_layers):
        limit = 1 << layer.weight_bits - 1
        deviation = max(limit / 6, 0.6)
        weights = np.rint(rng.normal(0, deviation, layer.weights.shape)).clip(-limit, limit - 1).astype(int)
        reads = network.run(prepared, blank.layers.index(layer)).astype(np.float32)
        spread = deviation * math.sqrt(layer.fan_in * max(float(np.mean(reads**2)), 1.0))
        wanted = 2.0**layer.fraction_bits if layer is blank.weighted_layers[-1] else _TYPICAL_ACTIVATION
        shift = np.full(layer.channels, min(max(round(math.log2(spread / wanted)), 0), MAX_SHIFT))
        layers = network.weighted_layers
        layers[index] = replace(layer, weights=weights, bias=np.zeros_like(layer.bias), shift=shift)
        network = with_weighted_layers(network, layers)
    return network
