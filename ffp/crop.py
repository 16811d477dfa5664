"""Integer cropping, resizing and brightness normalisation: from a frame to a network's input."""

import math
from dataclasses import dataclass

import numpy as np

from ffp.errors import FfpError, require_range
from ffp.kernels import kernel

FRACTION_BITS = 12  # of source positions
TARGET_DEVIATION = 32  # the mean absolute deviation after normalisation
MIN_DEVIATION = 2  # limits the gain, so that the noise of a flat crop stays small
GAIN_FRACTION_BITS = 8

Box = tuple[float, float, float, float]  # x, y, width, height


@dataclass(frozen=True, kw_only=True)
class Crop:
    """An affine map from a grid of samples to the frame. Each output pixel is the mean of `taps` x `taps` samples.

    Sample (column, row) is the frame's pixel at floor(origin + column * across + row * down), or the nearest one
    inside the frame. Positions are (x, y) with FRACTION_BITS fractional bits.
    """

    width: int
    height: int
    taps: int
    origin: tuple[int, int]
    across: tuple[int, int]
    down: tuple[int, int]

    def __post_init__(self) -> None:
        require_range("a crop's width", self.width, 1, 1 << 12)
        require_range("a crop's height", self.height, 1, 1 << 12)
        if self.taps not in (1, 2, 4):
            raise FfpError(f"a crop takes 1, 2 or 4 taps, not {self.taps!r}")

    @classmethod
    def of_box(cls, box: Box, width: int, height: int, roll: float = 0.0) -> "Crop":
        """The crop that covers `box`, turned clockwise about its centre by `roll` radians."""
        x, y, box_width, box_height = box
        # Four taps cost four times the memory reads, so they wait until two would skip over pixels and alias.
        taps = 4 if max(box_width / width, box_height / height) > 4 else 2
        along, normal = np.array([math.cos(roll), math.sin(roll)]), np.array([-math.sin(roll), math.cos(roll)])
        across, down = along * box_width / (width * taps), normal * box_height / (height * taps)
        centre = np.array([x + box_width / 2, y + box_height / 2])
        origin = centre - across * (width * taps - 1) / 2 - down * (height * taps - 1) / 2

        def fixed(point: np.ndarray) -> tuple[int, int]:
            return round(point[0] * (1 << FRACTION_BITS)), round(point[1] * (1 << FRACTION_BITS))

        return cls(width=width, height=height, taps=taps, origin=fixed(origin), across=fixed(across), down=fixed(down))

    def sample(self, grey: np.ndarray) -> np.ndarray:
        pixels = np.empty((self.height, self.width), np.uint8)
        _sample(grey, self.taps, *self.origin, *self.across, *self.down, pixels)
        return pixels


@kernel
def _sample(
    grey: np.ndarray,
    taps: int,
    x0: int,
    y0: int,
    across_x: int,
    across_y: int,
    down_x: int,
    down_y: int,
    out: np.ndarray,
) -> None:
    for y, x in np.ndindex(out.shape):
        total = taps * taps // 2
        for row in range(y * taps, (y + 1) * taps):
            for column in range(x * taps, (x + 1) * taps):
                source_x = (x0 + column * across_x + row * down_x) >> FRACTION_BITS
                source_y = (y0 + column * across_y + row * down_y) >> FRACTION_BITS
                total += grey[min(max(source_y, 0), grey.shape[0] - 1), min(max(source_x, 0), grey.shape[1] - 1)]
        out[y, x] = total // (taps * taps)


def normalise(pixels: np.ndarray) -> np.ndarray:
    """Signed bytes with a mean near 0 and a mean absolute deviation near TARGET_DEVIATION, over the last two axes."""
    crops = np.ascontiguousarray(pixels, np.uint8).reshape(-1, pixels.shape[-2] * pixels.shape[-1])
    normalised = np.empty(crops.shape, np.int8)
    _normalise(crops, normalised)
    return normalised.reshape(pixels.shape)


@kernel
def _normalise(crops: np.ndarray, normalised: np.ndarray) -> None:
    count = crops.shape[1]
    for number in range(len(crops)):
        crop, out, total, spread = crops[number], normalised[number], 0, 0
        for place in range(count):
            total += crop[place]
        mean = (total + count // 2) // count
        for place in range(count):
            spread += abs(crop[place] - mean)
        gain = (count * TARGET_DEVIATION << GAIN_FRACTION_BITS) // max(spread, count * MIN_DEVIATION)
        for place in range(count):
            scaled = np.int32((crop[place] - mean) * gain + (1 << GAIN_FRACTION_BITS - 1)) >> GAIN_FRACTION_BITS
            out[place] = min(max(scaled, -128), 127)


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """How a network's input is made from a grey frame."""

    normalise: bool = True  # False: the network takes the pixels as they are, unsigned
    region: Box = (0.0, 0.0, 1.0, 1.0)  # the part of a detector's box that is cropped, in units of that box

    def __post_init__(self) -> None:
        if not isinstance(self.normalise, bool):
            raise FfpError(f"normalise must be true or false, not {self.normalise!r}")
        if len(self.region) != 4 or not all(abs(value) <= 2 for value in self.region) or min(self.region[2:]) <= 0:
            raise FfpError(f"a crop's region must be x, y, width and height, within two boxes, not {self.region!r}")

    def region_of(self, box: Box) -> Box:
        x, y, width, height = box
        return x + self.region[0] * width, y + self.region[1] * height, self.region[2] * width, self.region[3] * height

    def prepare(self, pixels: np.ndarray) -> np.ndarray:
        return normalise(pixels) if self.normalise else pixels
