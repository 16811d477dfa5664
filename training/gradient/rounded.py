"""The second stage's network: it rounds and clamps as FFP does, and gradients pass straight through the rounding."""

import torch
from torch import Tensor

from ffp.layers import Weighted
from training.gradient.graph import Graph
from training.gradient.layers import forward, weigh
from training.quantise import RealLayer, nearest_reals


class RoundedNetwork:
    def __init__(self, blank: Graph, reals: list[RealLayer], device: torch.device) -> None:
        self.blank = blank
        self.matrices: set[str] = set()
        self.parameters = {
            f"{place}.{name}": torch.tensor(values, dtype=torch.float32, device=device, requires_grad=True)
            for place, real in enumerate(reals)
            for name, values in zip(("weights", "bias"), real, strict=True)
        }
        self._places = {number: place for place, number in enumerate(blank.weighted)}

    def _tensors(self, number: int) -> tuple[Tensor, Tensor]:
        place = self._places[number]
        return self.parameters[f"{place}.weights"], self.parameters[f"{place}.bias"]

    def _real(self, number: int) -> RealLayer:
        weights, bias = self._tensors(number)
        return weights.numpy(force=True), bias.numpy(force=True)

    def __call__(self, inputs: Tensor) -> list[Tensor]:
        return forward(self.blank, inputs, self._layer)

    def _layer(self, number: int, layer: Weighted, values: Tensor) -> Tensor:
        (weights, bias), input_bits = self._tensors(number), self.blank.input_fraction_bits(number)
        exact_weights, exact_bias = nearest_reals(layer, (weights.detach(), bias.detach()), input_bits, torch)
        weights, bias = weights - weights.detach() + exact_weights, bias - bias.detach() + exact_bias
        sums, step = weigh(layer, values, weights, bias), 2.0**-layer.fraction_bits
        outputs = torch.nn.functional.hardtanh(sums, layer.clamp[0] * step, layer.clamp[1] * step)
        outputs.detach().div_(step).add_(0.5).floor_().mul_(step)  # in place, so that no gradient sees it
        return outputs

    def quantised(self) -> Graph:
        return self.blank.quantised([self._real(number) for number in self.blank.weighted])
