"""The three measures of a mouth, and the tree that ranks four mouths by them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.signal

from host.baselines.mouth_tree.crop import edges, mouth_window
from host.images import to_grey

WAVELENGTH = 8  # pixels

_SIGMA = np.pi
_ORIENTATIONS = 4
_TEETH = 0.95  # of the brightest value


def gabor_amplitude(grey: np.ndarray) -> np.ndarray:
    """The complex amplitude, as the root sum of squares over the orientations."""
    k, reach = 2 * np.pi / WAVELENGTH, 2 * WAVELENGTH
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    envelope = (k / _SIGMA) ** 2 * np.exp(-(k**2) * (x**2 + y**2) / (2 * _SIGMA**2))
    padded = np.pad(grey.astype(float), reach, mode="reflect")
    responses = []
    for angle in np.arange(_ORIENTATIONS) * np.pi / _ORIENTATIONS:
        wave = np.exp(1j * k * (x * np.cos(angle) + y * np.sin(angle))) - np.exp(-(_SIGMA**2) / 2)
        responses.append(scipy.signal.fftconvolve(padded, envelope * wave, "valid"))
    return np.linalg.norm(responses, axis=0)


def teeth(grey: np.ndarray) -> np.ndarray:
    """The pixels near white once the contrast is stretched, so far that one glint does not set the scale."""
    black, white = np.percentile(grey, (1, 99))
    return grey > black + _TEETH * (white - black)


@dataclass(frozen=True, eq=False)
class Mouth:
    edges: np.ndarray
    window: tuple[slice, slice]
    gabor: np.ndarray
    teeth: np.ndarray
    singular_values: np.ndarray

    @classmethod
    def of(cls, face: np.ndarray) -> "Mouth":
        grey = to_grey(face)
        marks = edges(grey)
        window = mouth_window(marks)
        crop = np.ascontiguousarray(grey[window])
        return cls(marks, window, gabor_amplitude(crop), teeth(crop), scipy.linalg.svdvals(crop.astype(float)))

    @property
    def measures(self) -> dict[str, float]:
        return {
            "gabor_norm": float(np.linalg.norm(self.gabor, 2)),
            "teeth": int(self.teeth.sum()),
            "svd_norm": float(np.linalg.norm(self.singular_values)),
        }


def rank(measures: Sequence[dict[str, float]]) -> list[str]:
    """The emotion of each of four mouths. Every emotion is given once."""

    def rising(name: str, numbers: Sequence[int]) -> list[int]:
        return sorted(numbers, key=lambda number: measures[number][name])

    by_strength = rising("gabor_norm", range(4))
    order = rising("svd_norm", by_strength[:2]) + rising("teeth", by_strength[2:])
    return [("anger", "sad", "surprise", "happy")[order.index(number)] for number in range(4)]
