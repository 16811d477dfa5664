"""Smaller forms of a trained network, with fewer channels and narrower weights, made without gradients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ffp.layers import Layer, Pool, Weighted
from ffp.network import Network
from training.quantise import dequantise, input_fraction_bits, quantise_layer, weight_exponents, with_weighted_layers

CHANNEL_STEP = 2  # the engine works on pairs of channels
NARROW_BITS = 4  # the engine packs weights of this width two to a byte; other widths save nothing
MAX_EXTRA_SHIFT = 1

_RIDGE = 1e-4


@dataclass(frozen=True)
class _Link:
    """Channels that one weighted layer makes and a later one mixes, with only channel-wise layers between them."""

    maker: int  # places among the weighted layers
    mixer: int
    order: np.ndarray  # the channels, least useful first
    covariance: np.ndarray  # of what the mixer reads


class Shrinker:
    """Decodes genes: for each link, the steps of channels to drop; then for each weighted layer, whether its weights
    are narrow; then for each, the extra shift that clips its largest weights for the sake of the rest.

    All zeros is the network itself.
    """

    def __init__(self, network: Network, prepared: np.ndarray) -> None:
        self.network, self._reals = network, dequantise(network)
        layers = network.weighted_layers
        depths = [network.layers.index(layer) for layer in layers]
        reads = [
            network.run(prepared, depth).reshape(-1, network.shapes[depth][2]) * np.float32(2.0**-bits)
            for depth, bits in zip(depths, input_fraction_bits(network), strict=True)
        ]
        self._means = [values.mean(axis=0, dtype=float) for values in reads]
        self._links = []
        for maker, layer in enumerate(layers):
            reader = next((later for later in network.layers[depths[maker] + 1 :] if not _channelwise(later)), None)
            if _mixes(layer) and isinstance(reader, Weighted) and _mixes(reader) and layer.channels > CHANNEL_STEP:
                mixer = layers.index(reader)
                covariance = np.cov(reads[mixer], rowvar=False)
                covariance += np.eye(layer.channels) * (_RIDGE * covariance.diagonal().mean() + 1e-12)
                self._links.append(
                    _Link(maker, mixer, _least_useful_first(self._reals[mixer][0], covariance), covariance)
                )
        drops = [(len(link.order) - 1) // CHANNEL_STEP for link in self._links]
        narrow = [int(layer.weight_bits > NARROW_BITS and not _channelwise(layer)) for layer in layers]
        self.high = np.array([*drops, *narrow, *(MAX_EXTRA_SHIFT * flag for flag in narrow)])  # each gene's largest

    def uniformly(self, dropped_share: float, narrow_from: int) -> np.ndarray:
        """Genes that drop the same share everywhere, and narrow the layers that have at least so many weights."""
        drops, narrow, _ = self._parts(self.high)
        narrow = narrow * [layer.weights.size >= narrow_from for layer in self.network.weighted_layers]
        return np.concatenate([np.rint(drops * dropped_share).astype(int), narrow, narrow])

    def _parts(self, genes: np.ndarray) -> Sequence[np.ndarray]:
        return np.split(genes, [len(self._links), len(self._links) + len(self._reals)])

    def decode(self, genes: np.ndarray) -> Network:
        drops, narrow, extra_shift = self._parts(genes)
        reals, means = list(self._reals), list(self._means)
        for link, drop in zip(self._links, drops, strict=True):
            gone, kept = map(np.sort, np.split(link.order, [drop * CHANNEL_STEP]))
            for place in range(link.maker, link.mixer):
                reals[place] = reals[place][0][kept], reals[place][1][kept]
            # The mixer makes up for the dropped channels with their best linear estimate from the kept ones.
            estimate = np.linalg.solve(link.covariance[np.ix_(kept, kept)], link.covariance[np.ix_(kept, gone)]).T
            (weights, bias), mean = reals[link.mixer], self._means[link.mixer]
            bias = bias + (weights[..., gone] @ (mean[gone] - estimate @ mean[kept])).sum(axis=(1, 2))
            reals[link.mixer], means[link.mixer] = (
                (weights[..., kept] + weights[..., gone] @ estimate, bias),
                mean[kept],
            )

        layers = []
        for place, (old, bits) in enumerate(
            zip(self.network.weighted_layers, input_fraction_bits(self.network), strict=True)
        ):
            weights, bias = reals[place]
            layer = replace(
                old,
                weights=np.zeros(weights.shape, int),
                bias=np.zeros(bias.shape, int),
                shift=np.zeros(weights.shape[-4], int),
                groups=len(bias) if _channelwise(old) else old.groups,
                weight_bits=NARROW_BITS if narrow[place] else old.weight_bits,
            )
            layers.append(_requantised(layer, weights, bias, bits, extra_shift[place] * narrow[place], means[place]))
        return with_weighted_layers(self.network, layers)


def _channelwise(layer: Layer) -> bool:
    return isinstance(layer, Pool) or (layer.shared and layer.groups == layer.channels > layer.weights.shape[-1] == 1)


def _mixes(layer: Weighted) -> bool:
    return layer.shared and layer.groups == 1


def _least_useful_first(weights: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Again and again, the channel whose loss the others make up for best (optimal brain surgeon)."""
    weights, inverse = weights.reshape(-1, len(covariance)), np.linalg.inv(covariance)
    left, order = list(range(len(covariance))), []
    while left:
        channel = min(left, key=lambda each: np.square(weights[:, each]).sum() / inverse[each, each])
        row = inverse[channel] / inverse[channel, channel]
        weights, inverse = weights - np.outer(weights[:, channel], row), inverse - np.outer(inverse[:, channel], row)
        left.remove(channel)
        order.append(channel)
    return np.array(order)


def _requantised(
    layer: Weighted, weights: np.ndarray, bias: np.ndarray, input_bits: int, extra_shift: int, mean: np.ndarray
) -> Weighted:
    # Weights that are 2**extra_shift times smaller are given a denominator that much finer.
    exponents = weight_exponents(layer, (weights / 2**extra_shift, bias), input_bits)
    if layer.groups == 1:  # the bias takes up the rounding's mean error
        rounded = quantise_layer(layer, (weights, bias), input_bits, exponents).weights
        bias = bias + ((weights - rounded * 2.0 ** -exponents[:, None, None, None]) @ mean).sum(axis=(-2, -1))
    return quantise_layer(layer, (weights, bias), input_bits, exponents)
