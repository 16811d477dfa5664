"""Fits the eye template.

The paper averages a few eyes, but an average also resembles brows, nostrils and mouth corners. Here the pattern is
the one whose squared error best tells eyes from the windows that were mistaken for them, by logistic regression.
"""

import cmath

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ffp.gabor import GaborBank
from host.pipelines.eyes.geometry import Eyes, View
from host.pipelines.eyes.template import CHANNELS, MARGIN, NOISE_ENERGY, SIDE, SPACING, EyeTemplate, features
from training.progress import progress_of

BANK = GaborBank(wavelength=5.0, sigma=1.7, gain=2.0)

_ROUNDS = 3  # each adds the mistakes of the template before it
_FACES_A_ROUND = 2500
_STEPS = 80
_RIDGE = 2e-6
_VIEW = 4 * SPACING
_ZOOM, _ROLL = 0.1, 0.12  # the deviations of what the template must tolerate
_WRONG_ZOOMS = (0.45, 2.2)  # at which nothing in a face is an eye
_NEAR_MISS = 1.9  # pixels: a window this far from an eye counts as wrong


def fit_template(images: np.ndarray, eyes: list[Eyes], rng: np.random.Generator) -> EyeTemplate:
    """`images` are cropped faces, and `eyes` their marks."""
    template = None
    windows: list[np.ndarray] = []
    wanted: list[float] = []
    for _ in progress_of(range(_ROUNDS), "Eye template", "rounds"):
        for row in rng.permutation(len(images))[:_FACES_A_ROUND]:
            for image, marks in _both_ways(images[row], eyes[row]):
                for window, is_eye in _examples(image, marks, template, rng):
                    windows.append(window)
                    wanted.append(is_eye)
        template = _regression(np.array(windows), np.array(wanted, np.float32))
    return template  # type: ignore[return-value]


def _both_ways(image: np.ndarray, eyes: Eyes) -> list[tuple[np.ndarray, Eyes]]:
    width = image.shape[1]
    mirrored = Eyes(width - eyes.right.conjugate(), width - eyes.left.conjugate())
    return [(image, eyes), (np.ascontiguousarray(image[:, ::-1]), mirrored)]


def _examples(
    image: np.ndarray, eyes: Eyes, template: EyeTemplate | None, rng: np.random.Generator
) -> list[tuple[np.ndarray, bool]]:
    """The left eye, and wrong windows: the best matches of `template`, or any."""
    examples = []
    for zoom in (np.exp(rng.normal(0, _ZOOM)), rng.choice(_WRONG_ZOOMS)):
        turn = cmath.rect(eyes.spacing / SPACING / zoom, eyes.roll + rng.normal(0, _ROLL))
        centre, side = eyes.at(0.4j), _VIEW * abs(turn)
        view = View((centre.real - side / 2, centre.imag - side / 2, side, side), _VIEW, _VIEW, cmath.phase(turn))
        responses = BANK.apply(view.cut(image))
        windows = sliding_window_view(features(responses), (SIDE, SIDE), axis=(0, 1)).transpose(0, 1, 3, 4, 2)
        rows, columns = np.indices(windows.shape[:2])
        places = columns + 1j * rows + (MARGIN + 0.5) * (1 + 1j)
        left, right = (abs(places - view.from_picture(eye)) for eye in (eyes.left, eyes.right))
        scores = rng.random(places.shape) if template is None else template.log_odds(responses)[0]
        choices = [(left > _NEAR_MISS) & (right > _NEAR_MISS)]
        if zoom not in _WRONG_ZOOMS:
            examples.append((windows[np.unravel_index(left.argmin(), left.shape)].astype(np.uint8), True))
            choices.append(left > SPACING / 4)
            choices[-1] &= choices[0]
        for allowed in choices:
            best = np.unravel_index(np.where(allowed, scores, -np.inf).argmax(), scores.shape)
            examples.append((windows[best].astype(np.uint8), False))
            scores[best] = -np.inf
    return examples


def _regression(windows: np.ndarray, wanted: np.ndarray) -> EyeTemplate:
    rows = windows.reshape(len(windows), -1).astype(np.float32)
    rows /= np.sqrt(np.einsum("ni,ni->n", rows, rows) + NOISE_ENERGY)[:, None]
    mean = rows.mean(axis=0)
    rows -= mean
    # The covariance bounds the loss's curvature, so one inverse serves every step.
    inverse = np.linalg.inv(rows.T @ rows / (4 * len(rows)) + _RIDGE * np.eye(len(mean))).astype(np.float32)
    weights, velocity, bias = np.zeros_like(mean), np.zeros_like(mean), 0.0
    for _ in range(_STEPS):
        ahead = weights + 0.8 * velocity
        misses = (1 + np.tanh((rows @ ahead + bias) / 2)) / 2 - wanted
        velocity = 0.8 * velocity - inverse @ (misses @ rows / len(rows) + _RIDGE * ahead)
        weights, bias = weights + velocity, bias - 4 * float(misses.mean())

    left = np.rint(weights * 127 / np.abs(weights).max()).astype(np.int8).reshape(SIDE, SIDE, CHANNELS)
    # In a mirror, rising and falling stripes change places.
    right = left.reshape(SIDE, SIDE, -1, 2)[:, ::-1, [0, 1, 3, 2]].reshape(left.shape)
    length = float(np.linalg.norm(weights))
    even_error = 2 + 2 * (bias - float(weights @ mean)) / length
    return EyeTemplate(bank=BANK, patterns=np.stack([left, right]), even_error=even_error, steepness=length / 2)
