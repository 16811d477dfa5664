"""From a pixel to its place in a skin table: RGB565, then hue, saturation and lightness in integers."""

import functools

import numpy as np

CHANNEL_BITS = 6  # red and blue are widened to green's
WHITE = (1 << CHANNEL_BITS) - 1
SECTOR_BITS = 3  # of hue, within each sixth of the circle
HUES = 6 << SECTOR_BITS
SATURATION_BITS = LIGHTNESS_BITS = 4

# Skin is near red, so a table keeps each hue of the two sectors there apart and pairs up those of the other four.
HUE_BINS = tuple(np.repeat(np.arange(32), [1] * 8 + [2] * 16 + [1] * 8).tolist())
TABLE_BITS = HUE_BINS[-1].bit_length() + SATURATION_BITS + LIGHTNESS_BITS

# A sector of the hue circle, by whether red >= green, green >= blue and blue >= red. Greys have a hue of 0.
SECTORS = {(1, 1, 0): 0, (0, 1, 0): 1, (0, 1, 1): 2, (0, 0, 1): 3, (1, 0, 1): 4, (1, 0, 0): 5, (1, 1, 1): 0}

_FIELDS = ((11, 31), (5, 63), (0, 31))  # the shift and the top value of red, green and blue
_PACKED = [(np.rint(np.arange(256) * top / 255).astype(np.uint16) << shift) for shift, top in _FIELDS]


def to_rgb565(rgb: np.ndarray) -> np.ndarray:
    """The nearest word for each (..., 3) of bytes."""
    return _PACKED[0][rgb[..., 0]] | _PACKED[1][rgb[..., 1]] | _PACKED[2][rgb[..., 2]]


def from_rgb565(words: np.ndarray) -> np.ndarray:
    return np.stack([np.rint((words >> shift & top) * (255 / top)) for shift, top in _FIELDS], axis=-1).astype(np.uint8)


def hsl(words: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The hue (0 to 47, from red through yellow), saturation and lightness (0 to 15) of RGB565 words."""
    red, green, blue = (words.astype(np.int32) >> shift & top for shift, top in _FIELDS)
    red, blue = red << 1 | red >> 4, blue << 1 | blue >> 4
    low, middle, high = np.sort([red, green, blue], axis=0)
    sectors = np.zeros((2, 2, 2), np.int32)
    for order, number in SECTORS.items():
        sectors[order] = number
    sector = sectors[(red >= green) * 1, (green >= blue) * 1, (blue >= red) * 1]
    rise = _fraction(middle - low, high - low, SECTOR_BITS)
    hue = sector << SECTOR_BITS | np.where(sector % 2, (1 << SECTOR_BITS) - 1 - rise, rise)
    total = high + low
    saturation = _fraction(high - low, np.minimum(total, 2 * WHITE - total), SATURATION_BITS)
    return hue, saturation, total >> CHANNEL_BITS + 1 - LIGHTNESS_BITS


def _fraction(part: np.ndarray, whole: np.ndarray, bits: int) -> np.ndarray:
    """Rounded down, with all ones for the whole."""
    return np.minimum((part << bits) // np.maximum(whole, 1), (1 << bits) - 1)


@functools.cache
def table_indices() -> np.ndarray:
    """The table entry of each RGB565 word."""
    hue, saturation, lightness = hsl(np.arange(1 << 16))
    return (np.array(HUE_BINS)[hue] << SATURATION_BITS | saturation) << LIGHTNESS_BITS | lightness
