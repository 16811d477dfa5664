"""Skin models. Each is a rule on colours, compiled to the one lookup table that the skin core holds."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources

import cv2
import numpy as np

from ffp.errors import FfpError
from ffp.skin.colour import TABLE_BITS, from_rgb565, table_indices, to_rgb565

TABLE_BYTES = (1 << TABLE_BITS) // 8
FITTED_FILE, FITTED_VERSION = "fitted.txt", 1
DEFAULT_SKIN_MODEL = "hsl"
SKIN_MODELS = ("hsl", "rgb", "histogram", "bayes", "gaussian")

Rule = Callable[[np.ndarray], np.ndarray]  # from (n, 3) RGB bytes to n booleans


@dataclass(frozen=True)
class SkinModel:
    table: bytes  # a bit for each entry, least significant first

    def __post_init__(self) -> None:
        if len(self.table) != TABLE_BYTES:
            raise FfpError(f"a skin table has {TABLE_BYTES} bytes, not {len(self.table)}")

    @classmethod
    def compile(cls, rule: Rule) -> "SkinModel":
        """An entry is skin if `rule` accepts most of the colours that share it."""
        votes = np.where(rule(from_rgb565(np.arange(1 << 16))), 1, -1)
        accepted = np.bincount(table_indices(), votes, 1 << TABLE_BITS) > 0
        return cls(np.packbits(accepted, bitorder="little").tobytes())

    def classify(self, rgb: np.ndarray) -> np.ndarray:
        """Whether each (..., 3) of bytes is skin."""
        return self._by_colour[to_rgb565(rgb)]

    @functools.cached_property
    def _by_colour(self) -> np.ndarray:
        return np.unpackbits(np.frombuffer(self.table, np.uint8), bitorder="little").view(bool)[table_indices()]


def real_hsl(rgb: np.ndarray) -> np.ndarray:
    """Rows of hue in degrees, saturation and lightness from 0 to 1, for (n, 3) RGB bytes."""
    return cv2.cvtColor(rgb[None].astype(np.float32) / 255, cv2.COLOR_RGB2HLS)[0].T[[0, 2, 1]]


@dataclass(frozen=True, kw_only=True)
class HslThresholds:
    """The paper's rule: a range of each of hue, saturation and lightness.

    Shade and melanin darken skin but barely turn its hue, so the defaults leave lightness wide open.
    """

    hue: tuple[float, float] = (-7.5, 37.5)  # degrees; the range may pass through red
    saturation: tuple[float, float] = (0.125, 1.0)
    lightness: tuple[float, float] = (0.0625, 0.9375)

    def __post_init__(self) -> None:
        for name, lowest, highest in (("hue", -360, 720), ("saturation", 0, 1), ("lightness", 0, 1)):
            low, high = getattr(self, name)
            if not lowest <= low <= high <= highest:
                raise FfpError(f"{name} must be a rising range within {lowest} to {highest}, not {low!r} to {high!r}")

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        hue, *others = real_hsl(rgb)
        accepted = (hue - self.hue[0]) % 360 <= self.hue[1] - self.hue[0]
        for values, (low, high) in zip(others, (self.saturation, self.lightness), strict=True):
            accepted &= (low <= values) & (values.clip(0, 1) <= high)
        return accepted


def rgb_rule(rgb: np.ndarray) -> np.ndarray:
    """The explicit rule for daylight. It misses much dark skin."""
    red, green, blue = rgb.astype(int).T
    return (red > 95) & (green > 40) & (blue > 20) & (red - green > 15) & (red > blue)


@functools.cache
def skin_model(name: str = DEFAULT_SKIN_MODEL) -> SkinModel:
    if name not in SKIN_MODELS:
        raise FfpError(f"the skin models are {', '.join(SKIN_MODELS)}, not {name!r}")
    rules: dict[str, Rule] = {"hsl": HslThresholds(), "rgb": rgb_rule}
    if name in rules:
        return SkinModel.compile(rules[name])
    fitted = json.loads((resources.files("ffp.skin") / FITTED_FILE).read_bytes())
    if fitted["version"] != FITTED_VERSION:
        raise FfpError(f"{FITTED_FILE} has version {fitted['version']}: run `python -m training.skin` again")
    return SkinModel(bytes.fromhex(fitted["tables"][name]))
