"""The mouth, as the peak of the Sobel edges in the lower third of a face."""

import cv2
import numpy as np

from ffp.errors import FfpError

_SMOOTHING = 11
_EDGE_POWER = 4  # times the mean squared gradient
_FOOT = 0.3  # a peak ends where it falls below this share of its height


def edges(grey: np.ndarray) -> np.ndarray:
    """Of the lower third, less a fifth at each side, where the jaw and hair are."""
    height, width = grey.shape
    part = np.s_[2 * height // 3 :, width // 5 : -width // 5]
    power = sum(cv2.Sobel(grey, cv2.CV_32F, *order)[part] ** 2 for order in ((1, 0), (0, 1)))
    marks = np.zeros(grey.shape, bool)
    marks[part] = power > _EDGE_POWER * np.mean(power)
    return marks


def mouth_window(marks: np.ndarray) -> tuple[slice, slice]:
    if not marks.any():
        raise FfpError("the lower third of the face has no edges, so no mouth was found")
    counts = marks.sum(axis=1)
    rows = max(_peaks(counts), key=lambda peak: counts[peak].sum())
    columns = _peaks(marks[rows].sum(axis=0))  # each corner of a smile may be a peak of its own
    return rows, slice(columns[0].start, columns[-1].stop)


def _peaks(counts: np.ndarray) -> list[slice]:
    smooth = np.convolve(counts, np.ones(_SMOOTHING), "same")
    ends = np.flatnonzero(np.diff(smooth > _FOOT * smooth.max(), prepend=False, append=False))
    return [slice(*pair) for pair in ends.reshape(-1, 2).tolist()]
