"""Glasses, distance, low light and a camera's noise, none of which changes an expression."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ffp.heads import EYE_GAIN, EYES
from ffp.kernels import kernel
from host.pipelines.eyes.geometry import NOMINAL_EYES
from training.data.jitter import Jitter
from training.data.noise import NOISE
from training.dataset import Dataset

# The ranges of a pair of glasses. Lengths are in eye distances.
_GLASSES = {
    "half width": (0.36, 0.46),
    "half height": (0.2, 0.38),
    "roundness": (0.3, 1.0),
    "thickness": (0.025, 0.11),
    "shift across": (-0.04, 0.04),
    "shift down": (0.0, 0.12),
    "darkness": (0.0, 1.0),
    "tint": (-0.6, 0.5),  # none if negative
}


@dataclass(frozen=True, kw_only=True)
class Wear(Jitter):
    """Each added field is a chance."""

    glasses: float = 0.0
    distance: float = 0.0  # that the face has fewer pixels than its crop
    dimness: float = 0.0

    def apply(self, batch: Dataset, rng: np.random.Generator, strength: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        def chosen(chance: float) -> np.ndarray:
            return np.flatnonzero(rng.random(len(batch)) < chance * strength)

        crops, rows = batch.inputs.copy(), chosen(self.glasses)
        offsets = batch.targets_of(EYES.name)[rows] if EYES in batch.heads else np.zeros((len(rows), 4))
        places = (np.nan_to_num(offsets) / EYE_GAIN + NOMINAL_EYES) * np.tile(crops.shape[:0:-1], 2)
        crops[rows] = with_glasses(crops[rows], places[:, ::2] + 1j * places[:, 1::2], rng)
        crops, targets = super().apply(replace(batch, inputs=crops), rng, strength)
        for row in chosen(self.distance):
            crops[row] = _coarsened(crops[row], rng.uniform(0.45, 0.95))
        rows = chosen(self.dimness)
        crops[rows] = _dimmed(crops[rows], rng)
        return crops, targets


def with_glasses(pictures: np.ndarray, eyes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each with a random pair, from round to square, thin to heavy and clear to tinted. An eye is at x + iy."""
    pictures, (least, most) = pictures.copy(), np.transpose(list(_GLASSES.values()))
    _draw_glasses(pictures, eyes, rng.uniform(least, most, (len(eyes), len(_GLASSES))))
    return pictures


@kernel
def _draw_glasses(pictures: np.ndarray, eyes: np.ndarray, styles: np.ndarray) -> None:
    for number in range(len(pictures)):
        half_width, half_height, roundness, thickness, across, down, darkness, tint = styles[number]
        grey, left, right = pictures[number], eyes[number, 0], eyes[number, 1]
        spacing = abs(right - left)
        if spacing < 1:
            continue
        middle, inverse = (left + right) / 2 + (across + 1j * down) * (right - left), 1 / (right - left)
        ink, radius = 255 * (1 - darkness) ** 4, roundness * half_height
        for y, x in np.ndindex(grey.shape):
            place = (x + 0.5 + 1j * (y + 0.5) - middle) * inverse
            u, v = abs(place.real), place.imag
            if u > 1.15 or abs(v) > 0.5:
                continue
            wide, tall = abs(u - 0.5) - half_width + radius, abs(v) - half_height + radius
            outside = math.sqrt(max(wide, 0) ** 2 + max(tall, 0) ** 2) + min(max(wide, tall), 0) - radius
            gap = min(outside, abs(v + 0.4 * half_height)) if outside > 0 else -outside  # the bridge and the arms too
            cover = min(max((thickness / 2 - gap) * spacing + 0.5, 0.0), 1.0)
            level = grey[y, x] + (40 - float(grey[y, x])) * max(tint, 0) * (outside < 0)
            grey[y, x] = level + (ink - level) * cover + 0.5


def _coarsened(crop: np.ndarray, share: float) -> np.ndarray:
    """As a crop samples a small face: twice each way, at the nearest pixels."""
    height, width = crop.shape
    small = cv2.resize(crop, (round(width * share), round(height * share)), interpolation=cv2.INTER_AREA)
    samples = cv2.resize(small, (2 * width, 2 * height), interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA)


def _dimmed(crops: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A lower exposure with a sensor's noise, in whole grey levels."""
    gains, deviations = np.exp(rng.uniform((math.log(0.1), -1), (0, 0.8), (len(crops), 2))).astype(np.float32).T
    deviations *= np.sqrt(np.maximum(gains / 0.2, 1))  # it grows with the light, though more slowly
    size = math.prod(crops.shape[1:])
    noise = sliding_window_view(NOISE, size)[rng.integers(len(NOISE) - size, size=len(crops))].reshape(crops.shape)
    exposed = crops * gains[:, None, None] + noise * deviations[:, None, None]
    return np.rint(exposed).clip(0, 255).astype(np.uint8)
