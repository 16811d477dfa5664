"""An FFP network: its input, its layers and the meaning of its outputs."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ffp.crop import Preprocessing
from ffp.errors import FfpError, require_range
from ffp.layers import MAX_SIDE, Layer, Shape, Weighted

MAX_ACTIVATIONS = 1 << 22
_BATCH = 64  # keeps a layer's activations in the cache, and memory flat


@dataclass(frozen=True, kw_only=True)
class Head:
    """A run of the network's outputs, one for each label. Heads follow one another in the order given."""

    name: str
    labels: tuple[str, ...]
    kind: Literal["softmax", "sigmoid", "linear"] = "softmax"

    def __post_init__(self) -> None:
        if self.kind not in ("softmax", "sigmoid", "linear"):
            raise FfpError(f"a head's kind must be softmax, sigmoid or linear, not {self.kind!r}")
        if not all(isinstance(text, str) for text in (self.name, *self.labels)):
            raise FfpError(f"a head's name and labels must be text, not {self.name!r} and {self.labels!r}")
        if not self.labels or len(set(self.labels)) != len(self.labels):
            raise FfpError(f"the head {self.name!r} needs distinct labels, not {self.labels!r}")

    def scores(self, values: np.ndarray) -> np.ndarray:
        if self.kind == "sigmoid":
            return (1 + np.tanh(values / 2)) / 2
        if self.kind == "softmax":
            powers = np.exp(values - values.max(axis=-1, keepdims=True))
            return powers / powers.sum(axis=-1, keepdims=True)
        return values


@dataclass(frozen=True, kw_only=True, eq=False)
class Network:
    input_shape: Shape
    layers: tuple[Layer, ...]
    heads: tuple[Head, ...]
    preprocessing: Preprocessing | None = None  # None: the input is a raw vector of signed bytes, not a crop

    def __post_init__(self) -> None:
        for size in self.input_shape:
            require_range("an input dimension", size, 1, MAX_SIDE)
        if len(self.input_shape) != 3 or (self.preprocessing and self.input_shape[2] != 1):
            raise FfpError(
                f"the input must be (height, width, channels), with one channel for a crop, not {self.input_shape}"
            )
        if not any(isinstance(layer, Weighted) for layer in self.layers):
            raise FfpError("a network needs at least one weighted layer")
        require_range("a layer's number of activations", max(map(math.prod, self.shapes)), 1, MAX_ACTIVATIONS)
        labels = sum(len(head.labels) for head in self.heads)
        if labels != math.prod(self.shapes[-1]):
            raise FfpError(f"the heads name {labels} outputs, but the last layer has {math.prod(self.shapes[-1])}")
        if len({head.name for head in self.heads}) != len(self.heads):
            raise FfpError(f"heads need distinct names, not {[head.name for head in self.heads]}")

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        """The input's shape, then that of each layer's output."""
        shapes = [self.input_shape]
        for number, layer in enumerate(self.layers, 1):
            try:
                shapes.append(layer.output_shape(shapes[-1]))
            except FfpError as error:
                raise FfpError(f"layer {number}: {error}") from None
        return tuple(shapes)

    @cached_property
    def signed(self) -> tuple[bool, ...]:
        """Whether the input is signed, then each layer's output."""
        signed = [self.preprocessing is None or self.preprocessing.normalise]
        for layer in self.layers:
            signed.append(layer.signed if isinstance(layer, Weighted) else signed[-1])
        return tuple(signed)

    @property
    def weighted_layers(self) -> list[Weighted]:
        return [layer for layer in self.layers if isinstance(layer, Weighted)]

    def run(self, inputs: np.ndarray, depth: int | None = None) -> np.ndarray:
        """The integer outputs, a row for each of `inputs`, flattened by height, width and channel.

        With `depth`, the activations after that many layers.
        """
        low, high = (-128, 127) if self.signed[0] else (0, 255)
        if inputs.dtype.kind not in "iu" or math.prod(inputs.shape[1:]) != math.prod(self.input_shape):
            raise FfpError(f"expected a batch of {self.input_shape} integers, not {inputs.dtype} of {inputs.shape}")
        if inputs.size and (inputs.min() < low or inputs.max() > high):
            raise FfpError(f"inputs must lie from {low} to {high}, not from {inputs.min()} to {inputs.max()}")
        layers = self.layers[:depth]
        outputs = np.empty((len(inputs), math.prod(self.shapes[len(layers)])), np.int16)
        for start in range(0, len(inputs), _BATCH):
            values = inputs[start : start + _BATCH].astype(np.int16, order="C").reshape(-1, *self.input_shape)
            for layer, signed in zip(layers, self.signed, strict=False):
                values = layer.apply(values) if isinstance(layer, Weighted) else layer.apply(values, signed)
            outputs[start : start + _BATCH] = values.reshape(len(values), -1)
        return outputs

    def slide(self, image: np.ndarray) -> np.ndarray:
        """The outputs at every position of the input window in a prepared image, as (rows, columns, outputs)."""
        windows = np.lib.stride_tricks.sliding_window_view(image, self.input_shape[:2])
        return np.stack([self.run(row) for row in windows])

    def scores(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        """Each head's real-valued scores for the integer `outputs`."""
        values = outputs * 2.0 ** -self.weighted_layers[-1].fraction_bits
        ends = np.cumsum([len(head.labels) for head in self.heads])
        parts = np.split(values, ends[:-1], axis=-1)
        return {head.name: head.scores(part) for head, part in zip(self.heads, parts, strict=True)}
