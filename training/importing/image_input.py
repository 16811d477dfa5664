"""The network's input: its size and layout, and the numbers that it expects for pixels."""

import math
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import ArrayLike

from ffp.errors import FfpError, require_range
from ffp.layers import MAX_SIDE
from ffp.network import MAX_ACTIVATIONS

MAX_BATCH = 1024
_TYPES = (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16, onnx.TensorProto.DOUBLE, onnx.TensorProto.UINT8)


@dataclass(frozen=True)
class Scaling:
    """What the float network reads for a black pixel and for a white one: in all channels, or in each of three."""

    black: tuple[float, ...]
    white: tuple[float, ...]

    def __post_init__(self) -> None:
        if not all(step and math.isfinite(step) for step in self.step):
            raise FfpError(f"the input's range needs two different numbers, not {self}")

    @classmethod
    def of_range(cls, black: float, white: float) -> "Scaling":
        return cls((black,), (white,))

    def __str__(self) -> str:
        black, white = ("/".join(f"{value:g}" for value in values) for values in (self.black, self.white))
        return f"from {black} to {white}"

    @property
    def step(self) -> np.ndarray:
        return np.subtract(self.white, self.black) / 255

    def standardised(self, mean: ArrayLike, deviation: ArrayLike) -> "Scaling":
        return Scaling(*(tuple((np.subtract(end, mean) / deviation).tolist()) for end in (self.black, self.white)))

    def as_json(self) -> list:
        return [values[0] if len(values) == 1 else list(values) for values in (self.black, self.white)]


UNIT, RAW, CENTRED = Scaling.of_range(0, 1), Scaling.of_range(0, 255), Scaling.of_range(-1, 1)


@dataclass(frozen=True, kw_only=True)
class ImageInput:
    name: str
    dtype: np.dtype
    shape: tuple[int, ...]  # as the graph has it. The batch comes first, and is 1 if the graph leaves it open
    size: tuple[int, int]  # height, width
    channels: int  # 1 or 3; all get the same grey picture
    channels_first: bool

    @classmethod
    def of(cls, value: onnx.ValueInfoProto, size: tuple[int, int] | None) -> "ImageInput":
        """`size` settles what the graph leaves open."""
        tensor = value.type.tensor_type
        if tensor.elem_type not in _TYPES:
            raise FfpError("it must hold floats or unsigned bytes")
        shape = [max(axis.dim_value, 0) for axis in tensor.shape.dim]  # 0 is open
        axes = _pixel_axes(shape)
        declared = [shape[axis] for axis in axes]
        if size is None:
            if len(declared) != 2 or not all(declared):
                raise FfpError(f"its shape, {_shown(shape)}, does not give the image's size: add --size WIDTH HEIGHT")
            size = declared[0], declared[1]
        for axis, length in zip(axes, size if len(axes) == 2 else [math.prod(size)], strict=True):
            if shape[axis] not in (0, length):
                raise FfpError(f"its shape, {_shown(shape)}, does not go with --size {size[1]} {size[0]}")
            shape[axis] = length
        shape[0] = shape[0] or 1
        require_range("its batch", shape[0], 1, MAX_BATCH)
        require_range("the image's longer side", max(size), 1, MAX_SIDE)
        require_range("the number of pixels in its batch", math.prod(shape), 1, MAX_ACTIVATIONS)
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        channels = math.prod(shape[1:]) // math.prod(size)
        return cls(
            name=value.name,
            dtype=dtype,
            shape=tuple(shape),
            size=size,
            channels=channels,
            channels_first=axes == (2, 3),
        )

    def arranged(self, images: np.ndarray) -> np.ndarray:
        """From (images, height, width, channels) to the graph's own layout."""
        ordered = images.transpose(0, 3, 1, 2) if self.channels_first else images
        return ordered.reshape(len(images), *self.shape[1:])

    @property
    def takes_bytes(self) -> bool:
        return self.dtype == np.uint8


def _pixel_axes(shape: list[int]) -> tuple[int, ...]:
    if len(shape) in (2, 3):
        return tuple(range(1, len(shape)))
    if len(shape) != 4:
        raise FfpError(f"its shape, {_shown(shape)}, is not that of a batch of images")
    for channels in (1, 3):
        if channels in (shape[1], shape[3]):
            return (2, 3) if shape[1] == channels else (1, 2)
    raise FfpError(f"its shape, {_shown(shape)}, has neither one channel nor three, before or after the pixels")


def _shown(shape: list[int]) -> str:
    return "x".join(str(length or "?") for length in shape) or "unstated"
