"""Portraits of many strangers, framed in the ways that users' portraits are."""

from collections.abc import Iterable

import cv2
import numpy as np

from ffp.crop import Crop
from host.identity.portrait import SIDE
from host.identity.views import ACROSS, DOWN
from training.detector.photos import Photo
from training.identity.crowd import frontal_faces

_MIN_FACING = 0.95  # among turned heads, two people would look alike just by both facing the camera
_LIGHT_BLUR = 6  # pixels; shading this broad comes from the light
_NECK = 0.26  # half of its width, in widths of the portrait


def crowd_portraits(photos: Iterable[Photo], rng: np.random.Generator) -> np.ndarray:
    """As (portraits, 2, SIDE, SIDE): each as it was taken, and as if in a studio.

    Every face is framed by its eyes, as in a whole photo. Where the photo shows the whole head, it is also framed
    loosely, as people crop faces by hand.
    """
    pairs = []
    for photo, _, eyes in frontal_faces(photos, _MIN_FACING):
        tight = Crop.of_box(eyes.box, SIDE, SIDE, eyes.roll).sample(photo.grey)
        pairs.append((tight, _in_studio(tight, rng.uniform((0.39, 0.6), (0.47, 0.7)), -0.12, rng)))
        if not photo.is_close_up:
            width = rng.uniform(2.5, 3)
            loose = eyes.view(1j * rng.uniform(-0.1, 0.2), (width, 1.25 * width), (SIDE, SIDE)).cut(photo.grey)
            pairs.append((loose, _in_studio(loose, rng.uniform((0.36, 0.46), (0.48, 0.56)), -0.02, rng)))
    return np.array([[cv2.equalizeHist(pixels) for pixels in pair] for pair in pairs])


def _in_studio(pixels: np.ndarray, radii: np.ndarray, middle: float, rng: np.random.Generator) -> np.ndarray:
    """An oval head and a neck, evenly lit, on one grey. Without these, any two people in one studio look alike."""
    light = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), _LIGHT_BLUR)
    lit = pixels + (light[:, ::-1] - light) / 2
    outside = ((np.hypot(ACROSS / radii[0], (DOWN - middle) / radii[1]) - 1) * 20).clip(0, 1)
    outside *= 1 - ((_NECK - np.abs(ACROSS)) * 30).clip(0, 1) * (DOWN > 0)
    backdrop = rng.normal(rng.choice([15, 245, rng.uniform(0, 255)]), rng.choice([0, 0, 1]), pixels.shape)
    return (lit + outside * (backdrop - lit)).clip(0, 255).astype(np.uint8)
