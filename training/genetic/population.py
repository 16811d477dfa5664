"""The outputs of a whole population in one pass, bit for bit those of `Network.run`.

`Network.run` puts a layer's channels in the lanes of a vector, and a pyramid has only one. Here each lane is a genome.
The network is unrolled into a list of neurons, and each neuron into steps, which multiply and add for all lanes and
several examples at once. All genomes read the same inputs, so a step of the first layer can take two neighbouring ones.
"""

import math

import numba
import numpy as np

from ffp.kernels import kernel
from ffp.layers import MAX_SHIFT, Pool, Shape, Weighted
from ffp.vectors import LANES, POSITIONS, add_lane_products, add_pair_products, store_tile, tile_of
from training.genetic.genome import Genome

_PAIRS, _SINGLES, _MAXIMUM = range(3)  # how a neuron takes its steps
_PADDING = -1
_TILE = POSITIONS * LANES  # a neuron's values: for each example of a tile, those of each genome
_CHUNK = 16 * POSITIONS  # examples that stay in the cache while every genome reads them
_SHIFTS = np.repeat(np.arange(MAX_SHIFT + 1, dtype=np.int32), LANES)
_EXAMPLE_STARTS = tuple(range(0, _TILE, LANES))


class Population:
    def __init__(self, genome: Genome) -> None:
        network, zero = genome.network, genome.genes.size
        constants = [np.zeros(1, np.int32)]  # they follow the genes: a zero, then what the pooling layers need
        neurons: list[np.ndarray] = []
        inputs, weights = [], []
        source = 0  # the first neuron of the layer before
        for number in range(genome.first, len(network.layers)):
            layer, shape = network.layers[number], network.shapes[number]
            kind = _MAXIMUM if isinstance(layer, Pool) and layer.kind == "max" else _SINGLES if neurons else _PAIRS
            if isinstance(layer, Pool):
                layer = layer.mean_as_weighted(shape[2], network.signed[number])
                weights_at = zero + sum(map(len, constants))
                bias_at = weights_at + layer.weights.size
                constants += [layer.weights.ravel(), layer.bias]
            else:
                weights_at, bias_at = genome.offsets[number]
            reads = np.repeat(windows_of(layer, shape), layer.channels // layer.groups, axis=0)
            own = np.arange(len(reads)) % layer.bias.size
            genes, is_step = weights_at + np.arange(layer.weights.size).reshape(-1, layer.fan_in)[own], reads >= 0
            if kind == _PAIRS:
                partners, is_step = _paired(reads, genes, zero)
                self._pairs, places = np.unique(np.stack([genes, partners], -1)[is_step], axis=0, return_inverse=True)
                inputs.append(reads[is_step])
                weights.append(places.ravel() * 2 * LANES)
                self._first_single = bias_at + layer.bias.size
            else:
                inputs.append((source + reads[is_step]) * _TILE)
                weights.append((2 * len(self._pairs) + genes[is_step] - self._first_single) * LANES)
                source += math.prod(shape)
            shifts = layer.shift[np.arange(len(reads)) % layer.channels]
            columns = kind, is_step.sum(axis=1), bias_at + own, shifts, *layer.clamp
            neurons.append(np.stack(np.broadcast_arrays(*columns), axis=1))

        self._neurons = np.concatenate(neurons).astype(np.int32)
        self._biases, places = np.unique(self._neurons[:, 2:4], axis=0, return_inverse=True)  # a gene and its shift
        self._neurons[:, 2] = places.ravel()
        self._steps = np.stack([np.concatenate(inputs), np.concatenate(weights)], axis=1).astype(np.uint32)
        self._constants = np.concatenate(constants, dtype=np.int32)
        self._outputs = math.prod(network.shapes[-1])

    def run(self, genes: np.ndarray, inputs: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """(examples, outputs, genomes), for rows of genes and these `rows` of the first evolved layer's inputs."""
        padded = np.zeros((len(genes) + -len(genes) % LANES, genes.shape[1] + len(self._constants)), np.int32)
        padded[: len(genes), : genes.shape[1]], padded[:, genes.shape[1] :] = genes, self._constants
        weights, biases = _tables(padded, self._pairs, self._first_single, self._biases)
        rows = np.arange(len(inputs)) if rows is None else rows
        inputs = np.ascontiguousarray(inputs.reshape(len(inputs), -1), np.int16)
        outputs = np.empty((len(rows), self._outputs, len(padded)), np.int16)
        _run(weights, biases, inputs, rows, self._neurons, self._steps, outputs)
        return np.ascontiguousarray(outputs[..., : len(genes)])


def windows_of(layer: Weighted, shape: Shape) -> np.ndarray:
    """A row for each position and group: the places in the layer's input that it reads, and -1 for padding."""
    top, left, bottom, right = layer.padding
    places = np.arange(math.prod(shape)).reshape(*shape[:2], layer.groups, -1)
    places = np.pad(places, ((top, bottom), (left, right), (0, 0), (0, 0)), constant_values=_PADDING)
    windows = np.lib.stride_tricks.sliding_window_view(places, layer.window, axis=(0, 1))
    return windows[:: layer.stride[0], :: layer.stride[1]].transpose(0, 1, 2, 4, 5, 3).reshape(-1, layer.fan_in)


def _paired(reads: np.ndarray, genes: np.ndarray, zero: int) -> tuple[np.ndarray, np.ndarray]:
    """For each weight, the gene that multiplies the input after its own, and whether it starts a step."""
    leads = np.zeros(reads.shape, bool)
    leads[:, :-1:2] = (reads[:, :-1:2] >= 0) & (reads[:, 1::2] == reads[:, :-1:2] + 1)
    return np.where(leads, genes + 1, zero), (reads >= 0) & ~np.roll(leads, 1, axis=1)


@kernel
def _tables(genes: np.ndarray, pairs: np.ndarray, first_single: int, biases: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each vector of genomes, the weights and the biases, lane by lane. A bias includes the rounding."""
    vectors, singles = len(genes) // LANES, genes.shape[1] - first_single
    weights = np.empty((vectors, (2 * len(pairs) + singles) * LANES), np.int16)
    rounded = np.empty((vectors, len(biases) * LANES), np.int32)
    for genome in range(len(genes)):
        own, vector, lane = genes[genome], genome // LANES, genome % LANES
        for pair in range(len(pairs)):
            for half in range(2):
                weights[vector, np.uint64(2 * (pair * LANES + lane) + half)] = own[np.uint64(pairs[pair, half])]
        for single in range(singles):
            weights[vector, (2 * len(pairs) + single) * LANES + lane] = own[first_single + single]
        for bias in range(len(biases)):
            rounded[vector, bias * LANES + lane] = own[biases[bias, 0]] + (1 << biases[bias, 1] >> 1)
    return weights, rounded


@kernel
def _run(
    weights: np.ndarray,
    biases: np.ndarray,
    inputs: np.ndarray,
    rows: np.ndarray,
    neurons: np.ndarray,
    steps: np.ndarray,
    outputs: np.ndarray,
) -> None:
    size, first_output = inputs.shape[1], len(neurons) - outputs.shape[1]
    chunk = np.zeros(_CHUNK * size + 1, np.int16)  # the last pair's second input lies beyond the last example
    values = np.empty(len(neurons) * _TILE, np.int16)
    for start in range(0, len(rows), _CHUNK):
        count = min(_CHUNK, len(rows) - start)
        for example in range(count):
            source, target = inputs[rows[start + example]], chunk[example * size :]
            for place in range(size):
                target[place] = source[place]
        for vector in range(len(weights)):
            for first in range(0, count, POSITIONS):
                _run_tile(weights[vector], biases[vector], chunk[first * size :], size, neurons, steps, values)
                for example in range(min(POSITIONS, count - first)):
                    for output in range(outputs.shape[1]):
                        at, to = np.uint64((first_output + output) * _TILE + example * LANES), np.uint64(vector * LANES)
                        for lane in range(np.uint64(LANES)):
                            outputs[start + first + example, output, to + lane] = values[at + lane]


@numba.njit(inline="always")
def _run_tile(
    weights: np.ndarray,
    biases: np.ndarray,
    inputs: np.ndarray,
    size: int,
    neurons: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
) -> None:
    starts, end = (0, size, 2 * size, 3 * size, 4 * size, 5 * size), np.uint64(0)
    for neuron in range(len(neurons)):
        kind, first, end = neurons[neuron, 0], end, end + np.uint64(neurons[neuron, 1])
        if kind == _MAXIMUM:
            values[neuron * _TILE : (neuron + 1) * _TILE] = -128
            for step in range(first, end):
                for place in range(np.uint64(_TILE)):
                    to = np.uint64(neuron * _TILE) + place
                    values[to] = max(values[to], values[steps[step, 0] + place])
            continue
        tile = tile_of(biases, neurons[neuron, 2] * LANES)
        if kind == _PAIRS:
            for step in range(first, end):
                tile = add_pair_products(tile, inputs, starts, steps[step, 0], weights, steps[step, 1])
        else:
            for step in range(first, end):
                tile = add_lane_products(tile, values, _EXAMPLE_STARTS, steps[step, 0], weights, steps[step, 1])
        shift, low, high = neurons[neuron, 3], neurons[neuron, 4], neurons[neuron, 5]
        store_tile(tile, _SHIFTS, shift * LANES, low, high, values, neuron * _TILE, LANES)
