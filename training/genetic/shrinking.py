"""Smaller forms of a trained network, with fewer channels and narrower weights, made without gradients.

Merely cutting and rounding would ruin forms that retraining makes good again, and so rank them unfairly. Each layer
that mixes channels is therefore fitted again, by least squares, to give the whole network's sums from the inputs that
it now gets.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ffp.layers import Layer, Pool, Weighted
from ffp.network import Network
from training.genetic.population import windows_of
from training.gradient.graph import Graph
from training.quantise import RealLayer, quantise_layer, weight_exponents, with_weighted_layers

CHANNEL_STEP = 2  # the engine works on pairs of channels
NARROW_BITS = 4  # the engine packs weights of this width two to a byte; other widths save nothing
MAX_EXTRA_SHIFT = 1

_RIDGE = 1e-3  # as a share of the inputs' variance
_WINDOWS = 4096  # that a layer is fitted on


@dataclass(frozen=True)
class _Link:
    """Channels that one weighted layer makes and a later one mixes, with only channel-wise layers between them."""

    maker: int  # places among the weighted layers
    mixer: int
    order: np.ndarray  # the channels, least useful first


class Shrinker:
    """Decodes genes: for each link, the steps of channels to drop; then for each weighted layer, whether its weights
    are narrow; then for each, the extra shift that clips its largest weights for the sake of the rest.

    All zeros is the network itself. The last layer is never narrowed, since calibration rescales its weights.
    """

    def __init__(self, network: Network, prepared: np.ndarray) -> None:
        graph = Graph.chain(network.layers)
        self.network, self._reals = network, graph.reals()
        self._input_bits = list(map(graph.input_fraction_bits, graph.weighted))
        self._inputs = prepared.reshape(-1, *network.input_shape)
        layers = network.weighted_layers
        depths = list(graph.weighted)
        reads = [network.run(prepared, depth).reshape(-1, *network.shapes[depth]) for depth in depths]
        self._sums = {
            place: _sampled_windows(layer, reads[place], self._input_bits[place]) @ _matrix(weights).T + bias
            for place, (layer, (weights, bias)) in enumerate(zip(layers, self._reals, strict=True))
            if _mixes(layer)
        }
        self._links = []
        for maker, layer in enumerate(layers):
            reader = next((later for later in network.layers[depths[maker] + 1 :] if not _channelwise(later)), None)
            if _mixes(layer) and isinstance(reader, Weighted) and _mixes(reader) and layer.channels > CHANNEL_STEP:
                mixer = layers.index(reader)
                covariance = np.cov(reads[mixer].reshape(-1, layer.channels), rowvar=False)
                covariance += np.eye(layer.channels) * _ridge(covariance)
                self._links.append(_Link(maker, mixer, _least_useful_first(self._reals[mixer][0], covariance)))
        drops = [(len(link.order) - 1) // CHANNEL_STEP for link in self._links]
        narrow = [*(int(layer.weight_bits > NARROW_BITS and not _channelwise(layer)) for layer in layers[:-1]), 0]
        self.high = np.array([*drops, *narrow, *(MAX_EXTRA_SHIFT * flag for flag in narrow)])  # each gene's largest

    def uniformly(self, dropped_share: float, narrow_from: int) -> np.ndarray:
        """Genes that drop the same share everywhere, and narrow the layers that have at least so many weights."""
        drops, narrow, _ = self._parts(self.high)
        narrow = narrow * [layer.weights.size >= narrow_from for layer in self.network.weighted_layers]
        return np.concatenate([np.rint(drops * dropped_share).astype(int), narrow, narrow])

    def _parts(self, genes: np.ndarray) -> Sequence[np.ndarray]:
        return np.split(genes, [len(self._links), len(self._links) + len(self._reals)])

    def _kept(self, genes: np.ndarray) -> tuple[list[np.ndarray], list[RealLayer]]:
        """For each weighted layer, the channels that stay, and their real weights for the inputs that stay."""
        channels, reals = [np.arange(layer.channels) for layer in self.network.weighted_layers], list(self._reals)
        for link, drop in zip(self._links, self._parts(genes)[0], strict=True):
            kept = np.sort(link.order[drop * CHANNEL_STEP :])
            for place in range(link.maker, link.mixer):
                channels[place], reals[place] = kept, (reals[place][0][kept], reals[place][1][kept])
            reals[link.mixer] = reals[link.mixer][0][..., kept], reals[link.mixer][1]
        return channels, reals

    def shape(self, genes: np.ndarray) -> Network:
        """With weights of zero."""
        parts = zip(self.network.weighted_layers, self._kept(genes)[1], self._parts(genes)[1], strict=True)
        layers = [
            replace(
                old,
                weights=np.zeros(weights.shape, int),
                bias=np.zeros(bias.shape, int),
                shift=np.zeros(weights.shape[-4], int),
                groups=len(bias) if _channelwise(old) else old.groups,
                weight_bits=NARROW_BITS if narrow else old.weight_bits,
            )
            for old, (weights, bias), narrow in parts
        ]
        return with_weighted_layers(self.network, layers)

    def decode(self, genes: np.ndarray) -> Network:
        (_, narrow, extra_shift), (channels, reals), blank = self._parts(genes), self._kept(genes), self.shape(genes)
        layers: list[Weighted] = []
        values, is_changed = self._inputs, False
        for layer, signed in zip(blank.layers, blank.signed, strict=False):
            if isinstance(layer, Pool):
                values = layer.apply(values, signed)
                continue
            place = len(layers)
            real, bits, finer = reals[place], self._input_bits[place], extra_shift[place] * narrow[place]
            is_changed |= bool(narrow[place]) or layer.fan_in < self.network.weighted_layers[place].fan_in
            if is_changed and place in self._sums:
                windows, sums = _sampled_windows(layer, values, bits), self._sums[place][:, channels[place]]
                layers.append(_fitted(layer, real, bits, finer, windows, sums))
            else:
                layers.append(quantise_layer(layer, real, bits, _exponents(layer, real, bits, finer)))
            values = layers[-1].apply(values)
        return with_weighted_layers(blank, layers)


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


def _matrix(weights: np.ndarray) -> np.ndarray:
    return weights.reshape(len(weights), -1)


def _ridge(covariance: np.ndarray) -> float:
    return _RIDGE * covariance.diagonal().mean() + 1e-12


def _sampled_windows(layer: Weighted, values: np.ndarray, input_bits: int) -> np.ndarray:
    """What the layer reads at some of its positions, in real numbers. They are the same for any number of channels."""
    places = windows_of(layer, values.shape[1:])
    count = len(values) * len(places)
    examples, positions = np.divmod(np.random.default_rng(0).permutation(count)[:_WINDOWS], len(places))
    places = places[positions]
    return np.where(places >= 0, values.reshape(len(values), -1)[examples[:, None], places], 0) * 2.0**-input_bits


def _exponents(layer: Weighted, real: RealLayer, input_bits: int, extra_shift: int) -> np.ndarray:
    """Weights that are 2**extra_shift times smaller are given a denominator that much finer."""
    return weight_exponents(layer, (real[0] / 2**extra_shift, real[1]), input_bits)


def _fitted(
    layer: Weighted, real: RealLayer, input_bits: int, extra_shift: int, windows: np.ndarray, sums: np.ndarray
) -> Weighted:
    """`layer` with the integers that best give `sums` from `windows`. Where these leave a doubt, `real` decides."""
    mean, mean_sums = windows.mean(axis=0), sums.mean(axis=0)
    windows = windows - mean
    covariance = windows.T @ windows / len(windows)
    ridge = _ridge(covariance)
    inverse = np.linalg.inv(covariance + ridge * np.eye(len(mean)))
    weights = (sums.T @ windows / len(windows) + ridge * _matrix(real[0])) @ inverse
    exponents = _exponents(layer, (weights, mean_sums - weights @ mean), input_bits, extra_shift)

    # Each input's weights are rounded in turn, and those not yet rounded make up for the error (as in GPTQ).
    factor, unit, limit = np.linalg.cholesky(inverse).T, 2.0**-exponents, 1 << layer.weight_bits - 1
    for column, row in enumerate(factor):
        error = weights[:, column] - np.rint(weights[:, column] / unit).clip(-limit, limit - 1) * unit
        weights -= np.outer(error / row[column], row)
    return quantise_layer(layer, (weights.reshape(real[0].shape), mean_sums - weights @ mean), input_bits, exponents)
