"""Between a layer's real-valued weights and FFP's integer numerators. `Graph` converts a whole network."""

import math
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from ffp.layers import BIAS_BITS, MAX_SHIFT, Weighted
from ffp.network import Network

INPUT_FRACTION_BITS = 5  # makes the deviation of a normalised crop 1

RealLayer = tuple[np.ndarray, np.ndarray]  # weights and bias, in the shapes of a Weighted layer's


def with_weighted_layers(network: Network, layers: list[Weighted]) -> Network:
    replacements = iter(layers)
    return replace(
        network, layers=tuple(next(replacements) if isinstance(old, Weighted) else old for old in network.layers)
    )


def fraction_bits_for(peak: float, layer: Weighted) -> int:
    """The finest denominator at which the layer can still put out `peak`."""
    return min(math.floor(math.log2(layer.clamp[1] / max(peak, 1e-3))), 12)


def weight_exponents(layer: Weighted, real: RealLayer, input_bits: int) -> np.ndarray:
    """For each channel, the largest power of two by which its weights and bias may be multiplied."""
    return _exponents(layer, real, input_bits, np).astype(int)


def _exponents(layer: Weighted, real: tuple[Any, Any], input_bits: int, arrays: ModuleType) -> Any:
    weights, bias = real[0].reshape(-1, layer.channels, layer.fan_in), real[1].reshape(-1, layer.channels)
    limit = 1 << layer.weight_bits - 1
    weight_fill = arrays.amax(arrays.maximum(weights / (limit - 0.5), -weights / (limit + 0.5)), (0, 2))
    bias_fill = arrays.amax(abs(bias), 0) * 2.0**input_bits / ((1 << BIAS_BITS - 1) - 1)
    room = 1 / arrays.maximum(weight_fill, bias_fill).clip(1e-15)
    unshifted = layer.fraction_bits - input_bits
    return arrays.floor(arrays.log2(room)).clip(unshifted, unshifted + MAX_SHIFT)


def _numerators(layer: Weighted, real: tuple[Any, Any], input_bits: int, scales: Any) -> tuple[Any, Any]:
    weight_limit, bias_limit = 1 << layer.weight_bits - 1, 1 << BIAS_BITS - 1
    weights = (real[0] * scales[:, None, None, None]).round().clip(-weight_limit, weight_limit - 1)
    return weights, (real[1] * scales * 2.0**input_bits).round().clip(-bias_limit, bias_limit - 1)


def nearest_reals(layer: Weighted, real: tuple[Any, Any], input_bits: int, arrays: ModuleType) -> tuple[Any, Any]:
    """The weights and bias that `quantise_layer` would leave. `arrays` is NumPy, or PyTorch for tensors."""
    scales = arrays.exp2(_exponents(layer, real, input_bits, arrays))
    weights, bias = _numerators(layer, real, input_bits, scales)
    return weights / scales[:, None, None, None], bias / (scales * 2.0**input_bits)


def quantise_layer(layer: Weighted, real: RealLayer, input_bits: int, exponents: np.ndarray | None = None) -> Weighted:
    """`layer`, with its shape, widths and fraction bits, holding the nearest integers to `real`."""
    if exponents is None:
        exponents = weight_exponents(layer, real, input_bits)
    weights, bias = _numerators(layer, real, input_bits, 2.0**exponents)
    shift = exponents + input_bits - layer.fraction_bits
    return replace(layer, weights=weights.astype(int), bias=bias.astype(int), shift=shift)


def dequantise_layer(layer: Weighted, input_bits: int) -> RealLayer:
    unit = 2.0 ** -(layer.shift.astype(int) + layer.fraction_bits)
    return layer.weights * unit[:, None, None, None] * 2.0**input_bits, layer.bias * unit
