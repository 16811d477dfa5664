"""The first stage's network: real weights and batch normalisation, which is folded away at the end."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ffp.layers import Pool, Weighted
from ffp.network import Network
from training.gradient.layers import as_input, as_rows, pool, weigh
from training.quantise import RealLayer, fraction_bits_for, with_weighted_layers

_SATURATION = 127 / 64  # where a signed hidden layer clamps, which is all the non-linearity that it has
_EPSILON = 1e-5
_CLIPPED_SHARE = 1e-4  # of a layer's outputs: clipping them buys the rest a finer denominator


class RealNetwork:
    def __init__(self, blank: Network, rng: np.random.Generator, device: torch.device) -> None:
        self.blank = blank
        self.parameters: dict[str, Tensor] = {}
        self.matrices: set[str] = set()  # weights that mix many inputs, and whose scale the normalisation removes
        for number, layer in enumerate(blank.layers):
            if isinstance(layer, Weighted):
                for name, values in self._initial_values(layer, rng).items():
                    tensor = torch.tensor(values, dtype=torch.float32, device=device, requires_grad=True)
                    self.parameters[f"{number}.{name}"] = tensor
                if self._normalised(layer) and layer.shared and layer.groups == 1:
                    self.matrices.add(f"{number}.weights")

    def _initial_values(self, layer: Weighted, rng: np.random.Generator) -> dict[str, np.ndarray]:
        weights = rng.normal(0, 1 / math.sqrt(layer.fan_in), layer.weights.shape)
        if layer is self.blank.weighted_layers[-1]:
            return {"weights": weights / 4, "bias": np.zeros(layer.bias.shape)}
        if self._normalised(layer):
            return {"weights": weights, "gain": np.ones(layer.bias.shape), "bias": np.zeros(layer.bias.shape)}
        # FFP has no skip connections. Starting near the identity does some of their work.
        weights *= 0.7
        weights[..., layer.window[0] // 2, layer.window[1] // 2, :] += 0.7
        return {"weights": weights}

    def _normalised(self, layer: Weighted) -> bool:
        """All but the last layer, and the signed first factor of a separable convolution, which is linear."""
        return layer is not self.blank.weighted_layers[-1] and not (layer.signed and layer.groups > 1)

    def __call__(self, prepared: Tensor) -> Tensor:
        values = as_input(self.blank, prepared)
        for number, layer in enumerate(self.blank.layers):
            if isinstance(layer, Pool):
                values = pool(layer, values)
                continue
            weights, gain, bias = self._tensors(number)
            if gain is None or bias is None:
                values = weigh(layer, values, weights, bias)
            else:
                values = _activate(layer, _normalise(layer, weigh(layer, values, weights), gain, bias))
        return as_rows(values)

    def _tensors(self, number: int) -> tuple[Tensor, Tensor | None, Tensor | None]:
        get = self.parameters.get
        return self.parameters[f"{number}.weights"], get(f"{number}.gain"), get(f"{number}.bias")

    def _feeds_depthwise(self, number: int) -> bool:
        pair = [
            layer for layer in self.blank.layers[number : number + 2] if isinstance(layer, Weighted) and layer.shared
        ]
        return len(pair) == 2 and not pair[0].signed and pair[0].channels == pair[1].groups == pair[1].channels

    @torch.no_grad()
    def folded(self, prepared: Tensor) -> tuple[Network, list[RealLayer]]:
        """The blank network with fraction bits that suit these inputs, and plain weights that compute the same."""
        values = as_input(self.blank, prepared)
        layers, reals, boost = [], [], None
        for number, layer in enumerate(self.blank.layers):
            if isinstance(layer, Pool):
                values = pool(layer, values)
                continue
            weights, gain, bias = self._tensors(number)
            if boost is not None:
                weights, boost = weights / boost[:, None, None, None], None
            if bias is None:
                bias = weights.new_zeros(layer.bias.shape)
            if gain is not None:
                sums = weigh(layer, values, weights).permute(0, 2, 3, 1).reshape(-1, *layer.bias.shape)
                scale = gain / (sums.var(0, correction=0) + _EPSILON).sqrt()
                weights, bias = weights * scale[..., None, None, None], bias - sums.mean(0) * scale
            values = weigh(layer, values, weights, bias)
            if gain is not None:
                values = _activate(layer, values)
            if self._feeds_depthwise(number):
                # Channels share one denominator, at which a faint one would round to nothing. Its reader undoes this.
                peaks = values.amax((0, 2, 3))
                boost = torch.where(peaks > 0, peaks.median().clamp(min=1) / peaks, 1)
                values, weights, bias = (
                    values * boost[:, None, None],
                    weights * boost[:, None, None, None],
                    bias * boost,
                )
            reals.append((weights.numpy(force=True), bias.numpy(force=True)))
            if layer is not self.blank.weighted_layers[-1]:
                peak = float(np.quantile(values.abs().numpy(force=True), 1 - _CLIPPED_SHARE))
                layer = replace(layer, fraction_bits=fraction_bits_for(peak, layer))
            layers.append(layer)
        return with_weighted_layers(self.blank, layers), reals


def _normalise(layer: Weighted, sums: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    if layer.shared:
        return functional.batch_norm(sums, None, None, gain, bias, training=True, eps=_EPSILON)
    rows = functional.batch_norm(as_rows(sums), None, None, gain.flatten(), bias.flatten(), training=True, eps=_EPSILON)
    return rows.reshape(-1, *gain.shape).permute(0, 3, 1, 2)


def _activate(layer: Weighted, values: Tensor) -> Tensor:
    return values.clamp(-_SATURATION, _SATURATION) if layer.signed else values.relu_()
