"""FFP's arithmetic in plain Python, written from docs/ffp-format.md, and random networks to try it on."""

import math
from fractions import Fraction

import numpy as np

from ffp.layers import Pool, Weighted
from ffp.network import Head, Network


def neuron(total, shift, clamp):
    return min(max(math.floor(Fraction(total, 2**shift) + Fraction(1, 2)), clamp[0]), clamp[1])


def weigh(layer, image):
    top, left, bottom, right = layer.padding
    window_height, window_width, group_inputs = layer.weights.shape[-3:]
    channels = len(layer.shift)

    def pixel(y, x, channel):
        return image[y][x][channel] if 0 <= y < len(image) and 0 <= x < len(image[0]) else 0

    def output(row, y, column, x, channel):
        own = channel if layer.weights.ndim == 4 else (row, column, channel)
        first = channel // (channels // layer.groups) * group_inputs
        total = int(layer.bias[own])
        for (dy, dx, i), weight in np.ndenumerate(layer.weights[own]):
            total += int(weight) * pixel(y + dy, x + dx, first + i)
        return neuron(total, int(layer.shift[channel]), layer.clamp)

    ys = range(-top, len(image) + bottom - window_height + 1, layer.stride[0])
    xs = range(-left, len(image[0]) + right - window_width + 1, layer.stride[1])
    return [
        [[output(row, y, column, x, channel) for channel in range(channels)] for column, x in enumerate(xs)]
        for row, y in enumerate(ys)
    ]


def pool(layer, image, signed):
    height, width = layer.window

    def output(y, x, channel):
        values = [image[y + dy][x + dx][channel] for dy in range(height) for dx in range(width)]
        if layer.kind == "max":
            return max(values)
        shift = math.ceil(math.log2(len(values))) + 6
        reciprocal = min(round(Fraction(2**shift, len(values))), 127)
        return neuron(sum(values) * reciprocal, shift, (-128, 127) if signed else (0, 255))

    return [
        [
            [output(y, x, channel) for channel in range(len(image[0][0]))]
            for x in range(0, len(image[0]) - width + 1, layer.stride[1])
        ]
        for y in range(0, len(image) - height + 1, layer.stride[0])
    ]


def run(network, image):
    signed = network.preprocessing is None or network.preprocessing.normalise
    for layer in network.layers:
        if isinstance(layer, Pool):
            image = pool(layer, image, signed)
        else:
            image, signed = weigh(layer, image), layer.clamp[0] < 0
    return [value for row in image for pixel in row for value in pixel]


def random_weighted(rng, shape):
    groups = int(rng.choice([count for count in range(1, shape[2] + 1) if shape[2] % count == 0]))
    channels, bits = groups * int(rng.integers(1, 4)), int(rng.integers(2, 9))
    top, left, bottom, right = rng.integers(0, 3, 4).tolist()
    size = np.array([shape[0] + top + bottom, shape[1] + left + right])
    window, stride = rng.integers(1, np.minimum(size, 4) + 1), rng.integers(1, 4, 2)
    neurons = (*((size - window) // stride + 1), channels) if rng.random() < 0.4 else (channels,)
    return Weighted(
        weights=rng.integers(-(1 << bits - 1), 1 << bits - 1, (*neurons, *window, shape[2] // groups)),
        bias=rng.integers(-(16 << bits), 32 << bits, neurons),
        shift=rng.integers(bits - 2, bits + 2, channels),
        stride=tuple(stride.tolist()),
        padding=(top, left, bottom, right),
        groups=groups,
        weight_bits=bits,
        clamp=[(0, 255), (-128, 127), (-128, 127), (3, 200), (-100, 90)][rng.integers(5)],
        fraction_bits=int(rng.integers(2, 7)),
    )


def random_pool(rng, shape):
    window, stride = rng.integers(1, np.minimum(shape[:2], 3) + 1), rng.integers(1, 3, 2)
    return Pool(kind=("max", "mean")[rng.integers(2)], window=tuple(window.tolist()), stride=tuple(stride.tolist()))


def random_network(rng):
    input_shape = shape = (*rng.integers(3, 9, 2).tolist(), int(rng.choice([1, 2, 4])))
    layers = []
    for make in (random_weighted, random_pool, random_weighted, random_pool):
        if not layers or rng.random() < 0.6:
            layers.append(make(rng, shape))
            shape = layers[-1].output_shape(shape)
    head = Head(name="values", labels=tuple(map(str, range(math.prod(shape)))), kind="linear")
    return Network(input_shape=input_shape, layers=tuple(layers), heads=(head,))
