"""The examples that a pyramid learns from: windows that show its part, and windows that do not."""

import cmath

import cv2
import numpy as np

from ffp.crop import normalise
from ffp.network import Head
from host.pipelines.eyes.geometry import Eyes
from host.pipelines.paper.parts import POSITIONS, WINDOW, Part
from training.dataset import Dataset

_MARK_NOISE = 0.035  # in eye spacings: about the template's error
_MISS = (0.2, 1.1)  # how far a wrong window lies from the part, in eye spacings
_WRONG_ZOOM, _WRONG_ROLL = 0.4, 0.3  # deviations, for windows of a falsely matched pair
_MIN_FACES = 2048  # a small data set is cut again, with other noise, until there are this many
_CLUTTER_SIDE, _CLUTTER_SHAPES = 1024, 12_000
_GRAIN_SHARE = 0.15  # of the clutter is plain noise, which a network that never saw any may take for its part


def part_windows(
    part: Part,
    heads: tuple[Head, ...],
    images: np.ndarray,
    eyes: list[Eyes],
    units: np.ndarray,
    rng: np.random.Generator,
) -> Dataset:
    """For each face: the part and its mirror image, then a miss and some clutter, whose units are unknown."""
    windows, targets, clutter = [], [], _clutter(rng)
    grain = rng.integers(0, 256, clutter.shape, np.uint8)
    absent = [0, *[np.nan] * len(part.units)]
    for row in np.resize(np.arange(len(images)), max(len(images), _MIN_FACES)):
        windows += [
            _window(part, images[row], _noisy(eyes[row], rng)),
            _window(part, images[row], _noisy(eyes[row], rng))[:, ::-1],
            _window(part, images[row], _missed(eyes[row], rng)),
            _window(part, grain if rng.random() < _GRAIN_SHARE else clutter, _anywhere(rng)),
        ]
        targets += [[1, *units[row]]] * 2 + [absent] * 2
    count = len(windows)
    return Dataset(
        inputs=np.array(windows),
        heads=heads,
        targets=np.array(targets, np.float32),
        labels=np.full(count, -1),
        names=np.full(count, part.name),
    )


def _window(part: Part, image: np.ndarray, eyes: Eyes) -> np.ndarray:
    middle = POSITIONS // 2
    return normalise(part.view(eyes).cut(image))[middle:, middle:][: WINDOW[1], : WINDOW[0]]


def _noisy(eyes: Eyes, rng: np.random.Generator) -> Eyes:
    left, right = rng.normal(0, _MARK_NOISE * eyes.spacing, 4).view(complex)
    return Eyes(eyes.left + left, eyes.right + right)


def _missed(eyes: Eyes, rng: np.random.Generator) -> Eyes:
    half = (eyes.right - eyes.left) / 2
    if rng.random() < 0.5:
        half *= cmath.exp(complex(rng.normal(0, _WRONG_ZOOM), rng.normal(0, _WRONG_ROLL)))
    middle = eyes.at(cmath.rect(rng.uniform(*_MISS), rng.uniform(0, cmath.tau)))
    return Eyes(middle - half, middle + half)


def _anywhere(rng: np.random.Generator) -> Eyes:
    middle = complex(*rng.uniform(0.1, 0.9, 2)) * _CLUTTER_SIDE
    half = cmath.rect(rng.uniform(6, 24), rng.uniform(0, cmath.tau))
    return Eyes(middle - half, middle + half)


def _clutter(rng: np.random.Generator) -> np.ndarray:
    """Heaped ellipses of all sizes have much the same edges as a scene, and need no photos."""
    picture = np.full((_CLUTTER_SIDE, _CLUTTER_SIDE), 128, np.uint8)
    for _ in range(_CLUTTER_SHAPES):
        centre, axes = rng.uniform(0, _CLUTTER_SIDE, 2), np.exp(rng.uniform(1, 4.2, 2))
        cv2.ellipse(picture, (centre.tolist(), axes.tolist(), rng.uniform(0, 180)), (rng.normal(128, 45),), cv2.FILLED)
    return cv2.GaussianBlur(picture, (0, 0), 1.0)
