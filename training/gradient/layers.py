"""FFP layers in real numbers. Tensors are (batch, channels, height, width); weights keep FFP's shapes."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from ffp.layers import Pool, Shape, Weighted
from training.gradient.graph import INPUT, Graph
from training.quantise import INPUT_FRACTION_BITS


def as_input(shape: Shape, prepared: Tensor) -> Tensor:
    return (prepared.float() / (1 << INPUT_FRACTION_BITS)).reshape(-1, *shape).permute(0, 3, 1, 2)


def as_rows(values: Tensor) -> Tensor:
    return values.permute(0, 2, 3, 1).flatten(1)


def weigh(layer: Weighted, values: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    top, left, bottom, right = layer.padding
    if not layer.shared or (top, left) != (bottom, right):
        values, top, left = functional.pad(values, (left, right, top, bottom)), 0, 0
    if layer.shared:
        return functional.conv2d(values, weights.permute(0, 3, 1, 2), bias, layer.stride, (top, left), 1, layer.groups)
    windows = values.unfold(2, layer.window[0], layer.stride[0]).unfold(3, layer.window[1], layer.stride[1])
    sums = torch.einsum(
        "ngiyxhw,yxgchwi->nyxgc", windows.unflatten(1, (layer.groups, -1)), weights.unflatten(2, (layer.groups, -1))
    ).flatten(3)
    return (sums if bias is None else sums + bias).permute(0, 3, 1, 2)


def pool(layer: Pool, values: Tensor) -> Tensor:
    return (functional.max_pool2d if layer.kind == "max" else functional.avg_pool2d)(values, layer.window, layer.stride)


def forward(graph: Graph, inputs: Tensor, weighted: Callable[[int, Weighted, Tensor], Tensor]) -> list[Tensor]:
    """The graph's outputs. `weighted` computes a weighted layer, given its number and what it reads."""
    values = {INPUT: inputs}
    for number, (layer, source) in enumerate(zip(graph.layers, graph.sources, strict=True)):
        read = values[source]
        values[number] = pool(layer, read) if isinstance(layer, Pool) else weighted(number, layer, read)
    return [values[number] for number in graph.outputs]
