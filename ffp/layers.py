"""The two kinds of FFP layer. Activations are int16 arrays of (batch, height, width, channels) holding 8-bit values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ffp.convolution import convolve, vector_tables, weigh_each
from ffp.errors import FfpError, require_range

Shape = tuple[int, int, int]  # height, width, channels

MAX_FAN_IN = 1 << 14
BIAS_BITS = 24
MAX_SHIFT = 23
MAX_SIDE = 1 << 12


def _frozen_integers(name: str, values: np.ndarray, low: int, high: int, dtype: type) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "iu" or array.size == 0:
        raise FfpError(f"{name} must be a non-empty array of integers, not {array.dtype} of shape {array.shape}")
    if array.min() < low or array.max() > high:
        raise FfpError(f"{name} must lie from {low} to {high}, not from {array.min()} to {array.max()}")
    array = array.astype(dtype, order="C")
    array.flags.writeable = False
    return array


def _require_sizes(name: str, values: tuple[int, ...], count: int, low: int) -> None:
    if len(values) != count:
        raise FfpError(f"{name} must hold {count} numbers, not {values!r}")
    for value in values:
        require_range(name, value, low, MAX_SIDE)


def _positions(size: tuple[int, int], window: tuple[int, int], stride: tuple[int, int]) -> tuple[int, int]:
    if window[0] > size[0] or window[1] > size[1]:
        raise FfpError(f"a window of {window} does not fit an input of {size}")
    return (size[0] - window[0]) // stride[0] + 1, (size[1] - window[1]) // stride[1] + 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Weighted:
    """Neurons that sum their products and bias exactly, shift once (rounding half up) and clamp.

    Shared weights have the shape (channels, window height, window width, input channels / groups), and the bias
    (channels,). Separate weights and their bias have the output's height and width in front of that.
    """

    weights: np.ndarray
    bias: np.ndarray
    shift: np.ndarray  # one for each output channel
    stride: tuple[int, int] = (1, 1)
    padding: tuple[int, int, int, int] = (0, 0, 0, 0)  # zeros at the top, left, bottom and right
    groups: int = 1
    weight_bits: int = 8
    clamp: tuple[int, int] = (0, 255)  # a negative lower bound makes the output signed
    fraction_bits: int = 0  # the outputs are numerators over 2**fraction_bits

    def __post_init__(self) -> None:
        require_range("weight_bits", self.weight_bits, 2, 8)
        weight_limit, bias_limit = 1 << self.weight_bits - 1, 1 << BIAS_BITS - 1
        for name, low, high, dtype in (
            ("weights", -weight_limit, weight_limit - 1, np.int8),
            ("bias", -bias_limit, bias_limit - 1, np.int32),
            ("shift", 0, MAX_SHIFT, np.uint8),
        ):
            object.__setattr__(self, name, _frozen_integers(name, getattr(self, name), low, high, dtype))
        if self.weights.ndim not in (4, 6):
            raise FfpError(f"weights must have 4 axes (shared) or 6 (separate), not {self.weights.ndim}")
        if self.bias.shape != self.weights.shape[:-3] or self.shift.shape != (self.channels,):
            raise FfpError(
                f"weights of shape {self.weights.shape} do not go with a bias of shape {self.bias.shape} "
                f"and a shift of shape {self.shift.shape}"
            )
        _require_sizes("stride", self.stride, 2, 1)
        _require_sizes("padding", self.padding, 4, 0)
        require_range("groups", self.groups, 1, self.channels)
        if self.channels % self.groups:
            raise FfpError(f"{self.channels} channels do not divide into {self.groups} groups")
        require_range("a neuron's number of inputs", self.fan_in, 1, MAX_FAN_IN)
        low, high = self.clamp
        require_range("the clamp's lower bound", low, -128, 255)
        require_range("the clamp's upper bound", high, low, 127 if self.signed else 255)
        require_range("fraction_bits", self.fraction_bits, -32, 32)

    @property
    def shared(self) -> bool:
        return self.weights.ndim == 4

    @property
    def signed(self) -> bool:
        return self.clamp[0] < 0

    @property
    def channels(self) -> int:
        return self.weights.shape[-4]

    @property
    def window(self) -> tuple[int, int]:
        return self.weights.shape[-3], self.weights.shape[-2]

    @property
    def fan_in(self) -> int:
        return self.window[0] * self.window[1] * self.weights.shape[-1]

    @cached_property
    def rounded_bias(self) -> np.ndarray:
        """The bias plus half of the last place, so that a plain arithmetic shift rounds half up."""
        return self.bias + (1 << self.shift.astype(np.int32) >> 1)

    def output_shape(self, shape: Shape) -> Shape:
        top, left, bottom, right = self.padding
        if shape[2] != self.weights.shape[-1] * self.groups:
            raise FfpError(f"the layer takes {self.weights.shape[-1] * self.groups} channels, not {shape[2]}")
        positions = _positions((shape[0] + top + bottom, shape[1] + left + right), self.window, self.stride)
        if not self.shared and positions != self.weights.shape[:2]:
            raise FfpError(f"the layer has separate weights for {self.weights.shape[:2]} positions, not {positions}")
        return (*positions, self.channels)

    @cached_property
    def _loop(self) -> tuple[bool, tuple]:
        """Whether the vector loop can compute the layer, and the loop's arguments."""
        depthwise = 1 < self.groups == self.channels and self.weights.shape[-1] == 1
        if vectors := self.shared and (self.groups == 1 or depthwise):
            tables = vector_tables(self.weights, self.rounded_bias, self.shift, depthwise)
        else:
            weights = self.weights.reshape(-1, *self.weights.shape[-4:])
            tables = (weights, self.rounded_bias.reshape(-1, self.channels), self.shift)
        return vectors, (*tables, *(tuple(map(int, values)) for values in (self.stride, self.padding, self.clamp)))

    @cached_property
    def _last_shapes(self) -> dict[tuple[int, ...], Shape]:
        return {}

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        vectors, arguments = self._loop
        shape = self._last_shapes.get(inputs.shape[1:])
        if shape is None:  # working it out takes longer than a small layer does
            self._last_shapes.clear()
            shape = self._last_shapes[inputs.shape[1:]] = self.output_shape(inputs.shape[1:])
        return (convolve if vectors else weigh_each)(np.ascontiguousarray(inputs, np.int16), *arguments, shape)


@dataclass(frozen=True, kw_only=True)
class Pool:
    """The maximum or mean of each window, channel by channel, without padding.

    A mean is a neuron like any other: the sum times a 7-bit reciprocal of the area, shifted once and clamped.
    That is exact when the area is a power of two, and within 0.8% otherwise.
    """

    kind: Literal["max", "mean"]
    window: tuple[int, int]
    stride: tuple[int, int]

    def __post_init__(self) -> None:
        if self.kind not in ("max", "mean"):
            raise FfpError(f"pooling must be 'max' or 'mean', not {self.kind!r}")
        _require_sizes("window", self.window, 2, 1)
        _require_sizes("stride", self.stride, 2, 1)
        require_range("a pooling window's area", self.window[0] * self.window[1], 1, MAX_FAN_IN)

    def output_shape(self, shape: Shape) -> Shape:
        return (*_positions(shape[:2], self.window, self.stride), shape[2])

    def mean_as_weighted(self, channels: int, signed: bool) -> Weighted:
        area = self.window[0] * self.window[1]
        shift = (area - 1).bit_length() + 6
        return Weighted(
            weights=np.full((channels, *self.window, 1), min(round((1 << shift) / area), 127)),
            bias=np.zeros(channels, int),
            shift=np.full(channels, shift),
            stride=self.stride,
            groups=channels,
            clamp=(-128, 127) if signed else (0, 255),
        )

    def apply(self, inputs: np.ndarray, signed: bool) -> np.ndarray:
        if self.kind == "mean":
            return self.mean_as_weighted(inputs.shape[3], signed).apply(inputs)
        height, width, _ = self.output_shape(inputs.shape[1:])
        outputs = np.full((len(inputs), height, width, inputs.shape[3]), -128, np.int16)
        for dy, dx in np.ndindex(self.window):
            np.maximum(outputs, inputs[:, dy :: self.stride[0], dx :: self.stride[1]][:, :height, :width], out=outputs)
        return outputs


Layer = Weighted | Pool
