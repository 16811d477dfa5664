"""What light, lenses and things in the way do to a picture. Faces and other things get the same, so none is a clue."""

import cmath
import math

import cv2
import numpy as np

from ffp.kernels import kernel
from training.data.noise import NOISE

_TONES = np.linspace(0, 1, 256)
_LEAST_CONTRAST = 3  # in grey levels: a fainter face would teach the network to guess


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def cover(tile: np.ndarray, centre: complex, axis: complex, texture: np.ndarray, rng: np.random.Generator) -> None:
    """Hides part of a square: its lower half as a mask would, its eyes as dark glasses would, or any other part."""
    kind, grey = rng.random(), int(rng.integers(256))
    if kind < 0.6:
        place, half = complex(rng.normal(0, 0.04), rng.uniform(0.15, 0.36)), rng.uniform((0.18, 0.1), (0.42, 0.27))
        parts = [(place, half)]
    elif kind < 0.7:
        half, grey = rng.uniform((0.11, 0.06), (0.16, 0.12)), grey // 4
        parts = [(complex(across, -0.1), half) for across in (-0.17, 0.17)]
    else:
        parts = [(cmath.rect(rng.uniform(0.25, 0.55), rng.uniform(0, math.tau)), rng.uniform(0.1, 0.3, 2))]
    mask = np.zeros_like(tile)
    for place, half in parts:
        middle = centre + place * axis
        size, degrees = (2 * half * abs(axis)).tolist(), math.degrees(cmath.phase(axis)) + rng.normal(0, 8)
        cv2.ellipse(mask, ((middle.real, middle.imag), size, degrees), 255, cv2.FILLED)
    np.copyto(tile, texture if kind > 0.4 and rng.random() < 0.5 else grey, where=mask > 0)


def soften(tile: np.ndarray, side: float, rng: np.random.Generator) -> np.ndarray:
    """Blurs, smears, sharpens or compresses a picture in which a face is about `side` pixels."""
    kind = rng.random()
    if kind < 0.12:
        return cv2.GaussianBlur(tile, (0, 0), 0.3 + rng.random() * min(side / 35, 3))
    if kind < 0.17:
        length = 2 + int(rng.random() * min(side / 10, 9))
        return cv2.blur(tile, (length, 1) if rng.random() < 0.7 else (1, length))
    if kind < 0.37:
        strength = rng.uniform(0.3, 1.5)
        return cv2.addWeighted(tile, 1 + strength, cv2.blur(tile, (3, 3)), -strength, 0)
    if kind < 0.44:
        _, content = cv2.imencode(".jpg", tile, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 60))))
        return np.asarray(cv2.imdecode(content, cv2.IMREAD_GRAYSCALE))
    return tile


def relight(tile: np.ndarray, centre: complex, side: float, rng: np.random.Generator) -> None:
    """A new tone curve, a shadow across or around `centre`, a new exposure and noise."""
    tones = _TONES ** math.exp(rng.normal(0, 0.25))
    contrast = _contrast(tile, centre, side)
    kind, noise = rng.random(), rng.random() ** 2 * 5
    if kind < 0.24:  # dim
        gain = min(max(log_uniform(rng, 0.08, 0.5), _LEAST_CONTRAST / contrast), 1)
        tones, noise = tones * gain, rng.random() * min(0.7 * gain * contrast, 4)
    elif kind < 0.33:  # hazy
        gain = rng.uniform(0.3, 0.8)
        tones, noise = tones * gain + rng.random() * (1 - gain), noise * gain
    elif kind < 0.42:  # hard and grainy, like a print
        tones = (tones - rng.uniform(0, 0.5) * tones[int(tile.mean())]) * rng.uniform(1.2, 1.9)
        noise = rng.random() * min(side / 3, 18, contrast / 2)
    else:
        tones = tones * rng.uniform(0.65, 1.25)

    shadow = rng.random()
    depth = 0.0 if shadow > 0.35 else rng.uniform(0.2, 0.5 if kind < 0.24 else 0.8)
    edge = cmath.rect(log_uniform(rng, 0.6, 10) / side, rng.uniform(0, math.tau))
    centre += side * complex(*rng.normal(0, 0.12, 2))
    radius = side * rng.uniform(0.6, 1.0) if shadow < 0.1 else 0.0
    first = int(rng.integers(len(NOISE) - tile.size))
    _expose(tile, (tones * 255).astype(np.float32), centre, edge, radius, depth, NOISE[first:], noise)


def _contrast(tile: np.ndarray, centre: complex, side: float) -> float:
    """The standard deviation in the middle of a face's square."""
    left, top = (min(max(int(at - side / 3), 0), len(tile) - 2) for at in (centre.real, centre.imag))
    span = int(side * 2 / 3) + 1
    return max(cv2.meanStdDev(tile[top : top + span, left : left + span])[1].item(), 1)


@kernel
def _expose(
    tile: np.ndarray,
    tones: np.ndarray,
    centre: complex,
    edge: complex,
    radius: float,
    depth: float,
    noise: np.ndarray,
    deviation: float,
) -> None:
    """The shadow is a disc of `radius`, as against the light, or with none it lies on one side of a soft edge."""
    height, width = tile.shape
    for y in range(height):
        for x in range(width):
            light, across, down = 1.0, x - centre.real, y - centre.imag
            if depth:
                if radius:
                    inside = 1.5 * (1 - (across * across + down * down) / (radius * radius))
                else:
                    inside = across * edge.real + down * edge.imag
                light -= depth * min(max(inside + 0.5, 0.0), 1.0)
            tile[y, x] = min(max(tones[tile[y, x]] * light + noise[y * width + x] * deviation + 0.5, 0.0), 255.0)
