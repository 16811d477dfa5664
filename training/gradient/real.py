"""The first stage's network: real weights and batch normalisation, which is folded away at the end."""

import math
import operator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ffp.layers import Pool, Weighted
from training.gradient.graph import INPUT, Graph
from training.gradient.layers import as_rows, forward, pool, weigh
from training.quantise import RealLayer, fraction_bits_for

_SATURATION = 127 / 64  # where a signed hidden layer clamps, which is all the non-linearity that it has
_EPSILON = 1e-5
_NARROW_RANGE = 2.5  # deviations: the largest of a narrow layer's weights. Clipping there costs least with 4 bits
_CLIPPED_SHARE = 1e-4  # of a layer's outputs: clipping them buys the rest a finer denominator


class RealNetwork:
    def __init__(self, blank: Graph, rng: np.random.Generator, device: torch.device) -> None:
        self.blank = blank
        self.parameters: dict[str, Tensor] = {}
        self.matrices: set[str] = set()  # weights that mix many inputs, and whose scale the normalisation removes
        for number, layer in blank.weighted.items():
            for name, values in self._initial_values(number, layer, rng).items():
                tensor = torch.tensor(values, dtype=torch.float32, device=device, requires_grad=True)
                self.parameters[f"{number}.{name}"] = tensor
            if f"{number}.gain" in self.parameters and layer.shared and layer.groups == 1:
                self.matrices.add(f"{number}.weights")

    def _initial_values(self, number: int, layer: Weighted, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """A layer with a gain is normalised: all but the last, and a separable convolution's linear first factor."""
        weights = rng.normal(0, 1 / math.sqrt(layer.fan_in), layer.weights.shape)
        if not self.blank.feeds_weights(number):
            return {"weights": weights / 4, "bias": np.zeros(layer.bias.shape)}
        if not (layer.signed and layer.groups > 1):
            return {"weights": weights, "gain": np.ones(layer.bias.shape), "bias": np.zeros(layer.bias.shape)}
        # FFP has no skip connections. Starting near the identity does some of their work.
        weights *= 0.7
        weights[..., layer.window[0] // 2, layer.window[1] // 2, :] += 0.7
        return {"weights": weights}

    def __call__(self, inputs: Tensor) -> list[Tensor]:
        return forward(self.blank, inputs, self._layer)

    def _layer(self, number: int, layer: Weighted, values: Tensor) -> Tensor:
        weights, gain, bias = self._tensors(number)
        if gain is None or bias is None:
            return weigh(layer, values, weights, bias)
        return _activate(layer, _normalise(layer, weigh(layer, values, weights), gain, bias))

    def _tensors(self, number: int) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """Weights, gain and bias. Narrow weights are rounded from the start, or training could not recover from it."""
        get, weights = self.parameters.get, self.parameters[f"{number}.weights"]
        if narrow := self._narrow(number):
            levels, steps = narrow
            weights = weights - weights.detach() + levels * steps[:, None, None, None]
        return weights, get(f"{number}.gain"), get(f"{number}.bias")

    def _narrow(self, number: int) -> tuple[Tensor, Tensor] | None:
        """Of a normalised layer with weights of under 8 bits: their integers, and each channel's unit."""
        layer = self.blank.weighted[number]
        if layer.weight_bits == 8 or f"{number}.weights" not in self.matrices:
            return None
        weights, largest = self.parameters[f"{number}.weights"].detach(), (1 << layer.weight_bits - 1) - 1
        steps = weights.square().mean((1, 2, 3)).sqrt() * (_NARROW_RANGE / largest)
        return (weights / steps[:, None, None, None]).round().clamp(-largest, largest), steps

    def _feeds_depthwise(self, number: int, layer: Weighted) -> bool:
        """Whether a depthwise layer reads this rectified one, and any other reader is a plain convolution."""
        readers = self.blank.readers(number)
        shared = [reader for reader in readers if isinstance(reader, Weighted) and reader.shared]
        depthwise = [layer.channels == reader.groups == reader.channels for reader in shared]
        plain = [reader.groups == 1 for reader in shared]
        all_can_undo = len(shared) == len(readers) and all(map(operator.or_, depthwise, plain))
        return layer.shared and not layer.signed and any(depthwise) and all_can_undo

    @torch.no_grad()
    def folded(self, inputs: Tensor) -> tuple[Graph, list[RealLayer]]:
        """The blank graph with fraction bits that suit these inputs, and plain weights that compute the same."""
        values = {INPUT: inputs}
        boosts: dict[int, Tensor] = {}
        ranged, reals = {}, []
        for number, (layer, source) in enumerate(zip(self.blank.layers, self.blank.sources, strict=True)):
            if isinstance(layer, Pool):
                values[number] = pool(layer, values[source])
                continue
            weights, gain, bias = self._tensors(number)
            if source in boosts:
                weights = weights / (boosts[source] if layer.groups == 1 else boosts[source][:, None, None, None])
            if bias is None:
                bias = weights.new_zeros(layer.bias.shape)
            if gain is not None:
                sums = weigh(layer, values[source], weights).permute(0, 2, 3, 1).reshape(-1, *layer.bias.shape)
                scale = gain / (sums.var(0, correction=0) + _EPSILON).sqrt()
                weights, bias = weights * scale[..., None, None, None], bias - sums.mean(0) * scale
            outputs = weigh(layer, values[source], weights, bias)
            if gain is not None:
                outputs = _activate(layer, outputs)
            if self._feeds_depthwise(number, layer):
                # Channels share one denominator, at which a faint one would round to nothing. Its readers undo this.
                peaks = outputs.amax((0, 2, 3))
                boost = torch.where(peaks > 0, peaks.median().clamp(min=1) / peaks, 1)
                if narrow := self._narrow(number):  # FFP's units are powers of two
                    units = weights.abs().amax((1, 2, 3)) / narrow[0].abs().amax((1, 2, 3)) * boost
                    boost *= torch.where(units > 0, units.log2().round().exp2() / units, 1)
                boosts[number] = boost
                outputs, weights, bias = (
                    outputs * boost[:, None, None],
                    weights * boost[:, None, None, None],
                    bias * boost,
                )
            values[number] = outputs
            reals.append((weights.numpy(force=True), bias.numpy(force=True)))
            if self.blank.feeds_weights(number):
                peak = float(np.quantile(outputs.abs().numpy(force=True), 1 - _CLIPPED_SHARE))
                ranged[number] = replace(layer, fraction_bits=fraction_bits_for(peak, layer))
        return self.blank.with_layers(ranged), reals


def _normalise(layer: Weighted, sums: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    if layer.shared:
        return functional.batch_norm(sums, None, None, gain, bias, training=True, eps=_EPSILON)
    rows = functional.batch_norm(as_rows(sums), None, None, gain.flatten(), bias.flatten(), training=True, eps=_EPSILON)
    return rows.reshape(-1, *gain.shape).permute(0, 3, 1, 2)


def _activate(layer: Weighted, values: Tensor) -> Tensor:
    return values.clamp(-_SATURATION, _SATURATION) if layer.signed else values.relu_()
