"""Which pixels of an upright face are lips, and which are eyes."""

import cv2
import numpy as np

from host.images import to_grey
from host.pipelines.eyes.geometry import MOUTH_DEPTH
from host.pipelines.upright import EYES

_MIN_CHANNEL = 20
_DARK = 32  # after equalising: the darkest eighth of the inner face
_MIN_AREA = 12  # pixels
_MIN_SHARE = 0.1  # of the largest part

Window = tuple[slice, slice]


def _window(centre: complex, half_width: float, half_height: float) -> Window:
    """In eye spacings from the middle of the eyes."""
    first, last = (EYES.at(centre + sign * complex(half_width, half_height)) for sign in (-1, 1))
    return np.s_[round(first.imag) : round(last.imag), round(first.real) : round(last.real)]


_MOUTH = _window(MOUTH_DEPTH * 1j + 0.05j, 0.65, 0.38)
_INNER_FACE = _window(0.5j, 0.85, 0.9)
_EYE_WINDOWS = [_window(side, 0.3, 0.15) for side in (-0.5, 0.5)]


def lip_coloured(rgb: np.ndarray) -> np.ndarray:
    """Between the paper's two parabolas in the plane of normalised red and green."""
    red, green, _ = np.moveaxis(rgb / np.maximum(rgb.sum(axis=-1, keepdims=True), 1), -1, 0)
    height = green - (-0.776 * red**2 + 0.560 * red)
    return (height >= 0.1766) & (height <= 0.2123) & (rgb.min(axis=-1) >= _MIN_CHANNEL)


def lips(face: np.ndarray) -> np.ndarray:
    """Closing joins the two lips across the line between them."""
    coloured = cv2.medianBlur(lip_coloured(face).astype(np.uint8), 3)
    return _main_parts(cv2.morphologyEx(coloured, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)), _MOUTH)


def eyes(face: np.ndarray) -> list[np.ndarray]:
    dark = np.zeros(face.shape[:2], np.uint8)
    dark[_INNER_FACE] = cv2.equalizeHist(to_grey(face[_INNER_FACE])) < _DARK
    return [_main_parts(dark, window) for window in _EYE_WINDOWS]


def _main_parts(marks: np.ndarray, window: Window) -> np.ndarray:
    """The connected parts within `window`, less the specks. Teeth may cut a mouth in two."""
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(marks[window])
    areas, mask = statistics[1:, cv2.CC_STAT_AREA], np.zeros(marks.shape, bool)
    mask[window] = np.isin(parts, 1 + np.flatnonzero(areas >= max(_MIN_AREA, _MIN_SHARE * areas.max(initial=0))))
    return mask
