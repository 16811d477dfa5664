"""FFP's layers in real numbers. Values are (batch, height, width, channels), and weights have FFP's shapes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ffp.layers import Pool, Weighted
from training.architectures import blank_layer

Padding = tuple[int, int, int, int]  # top, left, bottom, right
NO_PADDING = (0, 0, 0, 0)
UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True, kw_only=True, eq=False)
class Filter:
    """A weighted layer, with bounds for its activation function."""

    weights: np.ndarray
    bias: np.ndarray
    stride: tuple[int, int] = (1, 1)
    padding: Padding = NO_PADDING
    groups: int = 1
    bounds: tuple[float, float] = UNBOUNDED

    @property
    def blank(self) -> Weighted:
        return blank_layer(self.weights.shape, stride=self.stride, padding=self.padding, groups=self.groups)

    def beside_weights(self, values: np.ndarray) -> np.ndarray:
        """A value for each input channel, placed to broadcast against the weights that read that channel."""
        return values.reshape(self.groups, 1, 1, -1).repeat(self.weights.shape[-4] // self.groups, axis=0)

    def sums(self, values: np.ndarray) -> np.ndarray:
        top, left, bottom, right = self.padding
        padded = np.pad(values, ((0, 0), (top, bottom), (left, right), (0, 0)))
        windows = _windows(padded, self.weights.shape[-3:-1], self.stride)
        weights = self.weights.astype(values.dtype)
        sums = np.zeros((*windows.shape[:3], weights.shape[-4]), values.dtype) + self.bias.astype(values.dtype)
        for dy, dx in np.ndindex(windows.shape[-2:]):
            pixels, taps = windows[..., dy, dx], weights[..., dy, dx, :]
            if self.groups == 1 and taps.ndim == 2:
                sums += np.tensordot(pixels, taps, (3, 1))
            else:
                pixels = pixels.reshape(*pixels.shape[:3], self.groups, -1)
                taps = taps.reshape(*taps.shape[:-2], self.groups, -1, taps.shape[-1])
                sums += np.einsum("...gi,...goi->...go", pixels, taps).reshape(sums.shape)
        return sums


FloatLayer = Filter | Pool


def reading_grey(layers: tuple[FloatLayer, ...]) -> tuple[FloatLayer, ...]:
    """Layers that give from one channel exactly what these give from a copy of it in each of their input channels."""
    for number, layer in enumerate(layers):
        if isinstance(layer, Pool):
            continue
        weights, before, after = layer.weights.sum(axis=-1, keepdims=True), layers[:number], layers[number + 1 :]
        copies = (weights == weights[..., :1, :, :, :]).all() and (layer.bias == layer.bias[..., :1]).all()
        if layer.groups > 1 and copies and after:  # its channels are still all alike, so one of them will do
            single = replace(layer, weights=weights[..., :1, :, :, :], bias=layer.bias[..., :1], groups=1)
            return (*before, single, *reading_grey(after))
        return (*before, replace(layer, weights=weights, groups=1), *after)
    return layers


def pooled(pool: Pool, values: np.ndarray) -> np.ndarray:
    return getattr(_windows(values, pool.window, pool.stride), pool.kind)(axis=(-2, -1))


def run_layers(layers: tuple[FloatLayer, ...], pixels: np.ndarray) -> np.ndarray:
    values = pixels[..., None].astype(float)
    for layer in layers:
        values = pooled(layer, values) if isinstance(layer, Pool) else layer.sums(values).clip(*layer.bounds)
    return values.reshape(len(values), -1)


def _windows(values: np.ndarray, window: tuple[int, ...], stride: tuple[int, int]) -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(values, window, axis=(1, 2))[:, :: stride[0], :: stride[1]]
