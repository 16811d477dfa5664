"""Other ways in which a camera and a detector might have seen the face in one portrait."""

from functools import cache

import cv2
import numpy as np

from host.identity.portrait import SIDE

# Standard deviations. Shifts are in widths of the portrait, and a turn of the head is how far it moves the nose.
_SHIFT, _ZOOM, _ROLL, _YAW, _PITCH = 0.035, 0.05, 0.07, 0.10, 0.06
_HEAD = (0.42, 0.6)  # half of its width and height

# Each pixel's place, from the middle of the portrait, in its widths.
DOWN, ACROSS = (np.indices((SIDE, SIDE)) + 0.5) / SIDE - 0.5


@cache
def _sources(count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of each view, the x and y that it is taken from."""
    changes = np.random.default_rng(0).normal(0, (_SHIFT, _SHIFT, _ZOOM, _ROLL, _YAW, _PITCH), (count, 6))
    changes[:2] = 0
    right, down, zoom, roll, yaw, pitch = changes.T[..., None, None]
    depth = (1 - (ACROSS / _HEAD[0]) ** 2 - (DOWN / _HEAD[1]) ** 2).clip(min=0)  # the head is taken for a dome
    places = (ACROSS + 1j * DOWN) * np.exp(zoom + 1j * roll) + (right + yaw * depth) + 1j * (down + pitch * depth)
    places[1::2] = places[1::2, :, ::-1]
    x, y = (((axis + 0.5) * SIDE - 0.5).astype(np.float32) for axis in (places.real, places.imag))
    return x, y


def views(portrait: np.ndarray, count: int) -> np.ndarray:
    """The portrait itself, its mirror image, then shifted, zoomed and turned ones. Every second view is mirrored."""
    x, y = (axis.reshape(-1, SIDE) for axis in _sources(count))
    return cv2.remap(portrait, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(-1, SIDE, SIDE)
