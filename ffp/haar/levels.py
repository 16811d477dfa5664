"""The image pyramid: which levels a frame has, how each is resampled, and where its hits lie in the frame."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ffp.errors import FfpError
from ffp.kernels import kernel

POSITION_FRACTION_BITS = 24
WEIGHT_BITS = 8
MIN_FACTOR = 1.01


@dataclass(frozen=True, kw_only=True)
class Level:
    scale: float
    width: int
    height: int
    step: int  # between windows, in pixels of the level: 1 or 2


class Tile(NamedTuple):
    """A part of a level, in that level's pixels."""

    left: int
    top: int
    width: int
    height: int


def spans(size: int, window: int, step: int, limit: int) -> list[tuple[int, int]]:
    """Cuts one side of a level into the fewest overlapping runs of at most `limit` that hold each window once.

    Gives the start and the length of each. They are as nearly equal as can be.
    """
    positions = (size - window) // step + 1
    if positions <= 0:
        return []
    count = -(-positions // ((limit - window) // step + 1))
    bounds = [positions * part // count for part in range(count + 1)]
    return [(start * step, (end - start - 1) * step + window) for start, end in itertools.pairwise(bounds)]


def tiles(level: Level, window: tuple[int, int], max_width: int, max_height: int) -> list[Tile]:
    """Overlapping parts of a level, which between them hold each window once."""
    return [
        Tile(left, top, width, height)
        for top, height in spans(level.height, window[1], level.step, max_height)
        for left, width in spans(level.width, window[0], level.step, max_width)
    ]


def require_factor(factor: float) -> None:
    if not MIN_FACTOR <= factor < float("inf"):
        raise FfpError(f"the scale factor must be at least {MIN_FACTOR}, not {factor}")


def pyramid_levels(
    width: int, height: int, window: tuple[int, int], factor: float = 1.2, min_size: int = 0
) -> list[Level]:
    """The levels that OpenCV scans, whose scales it keeps in single precision."""
    require_factor(factor)
    levels = []
    for exact in itertools.accumulate(itertools.repeat(factor), lambda scale, _: scale * factor, initial=1.0):
        if exact > width or round(window[0] * exact) > width or round(window[1] * exact) > height:
            break
        scale = np.float32(exact)
        if round(min(window) * scale) >= min_size:
            size = {"width": round(width / scale), "height": round(height / scale)}
            levels.append(Level(scale=float(scale), **size, step=2 if scale < 2 else 1))
    return levels


def hit_boxes(hits: np.ndarray, levels: Sequence[Level], window: tuple[int, int]) -> np.ndarray:
    """The frame's x, y, width and height for each hit's level, y and x."""
    scales = np.array([level.scale for level in levels], np.float32)[hits[:, 0], None]
    boxes = np.column_stack([hits[:, 2], hits[:, 1], np.broadcast_to(window, (len(hits), 2))])
    return np.rint(boxes.astype(np.float32) * scales).astype(np.int32)


@dataclass(frozen=True)
class Axis:
    """Pixel `i` of a level lies at `first + i * step` in the source, with POSITION_FRACTION_BITS fractional bits."""

    first: int
    step: int

    @classmethod
    def between(cls, source_size: int, level_size: int) -> "Axis":
        """The axis that scales `source_size` pixels to `level_size`, with their outer edges aligned."""
        one = 1 << POSITION_FRACTION_BITS
        step = (source_size * one + level_size // 2) // level_size
        # Half a weight's last place is added here, so that cutting a position short rounds it.
        return cls((step - one) // 2 + (one >> WEIGHT_BITS + 1), step)

    def skipping(self, pixels: int) -> "Axis":
        """The same axis, counted from pixel `pixels` of the level."""
        return Axis(self.first + pixels * self.step, self.step)

    def taps(self, count: int, source_size: int) -> np.ndarray:
        """For each pixel: the source pixel before it, the one after it, and the weight of the latter."""
        positions = (self.first + np.arange(count) * self.step) >> POSITION_FRACTION_BITS - WEIGHT_BITS
        before, weights = np.divmod(positions, 1 << WEIGHT_BITS)
        return np.stack([before, np.minimum(before + 1, source_size - 1), weights]).astype(np.uint32)


def resample(grey: np.ndarray, level: Level, tile: Tile) -> np.ndarray:
    """A tile of a level, by bilinear interpolation straight from the frame."""
    left, top, width, height = tile
    across = Axis.between(grey.shape[1], level.width).skipping(left).taps(width, grey.shape[1])
    down = Axis.between(grey.shape[0], level.height).skipping(top).taps(height, grey.shape[0])
    pixels = np.empty((height, width), np.uint8)
    _interpolate(grey, across, down, pixels)
    return pixels


@kernel
def _interpolate(grey: np.ndarray, across: np.ndarray, down: np.ndarray, pixels: np.ndarray) -> None:
    one = 1 << WEIGHT_BITS
    for y in range(pixels.shape[0]):
        upper, lower, weight = grey[down[0, y]], grey[down[1, y]], np.int64(down[2, y])
        for x in range(pixels.shape[1]):
            left = upper[across[0, x]] * (one - weight) + lower[across[0, x]] * weight
            right = upper[across[1, x]] * (one - weight) + lower[across[1, x]] * weight
            pixels[y, x] = (left * one + (right - left) * np.int64(across[2, x]) + one * one // 2) >> 2 * WEIGHT_BITS
