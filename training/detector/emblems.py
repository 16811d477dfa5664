"""Drawn skulls, masks and smileys, as on clothes and signs. They are laid out like a face, but are none."""

import cv2
import numpy as np

EMBLEM_SIDE = 80  # the height of the head, in pixels
_CANVAS = 128


def emblem(rng: np.random.Generator) -> np.ndarray:
    """In two inks, with ragged edges and the shading of cloth."""
    shape = np.zeros((_CANVAS, _CANVAS), np.uint8)

    def blot(x: float, y: float, width: float, height: float, ink: int, degrees: float = 0) -> None:
        """An ellipse, measured in head heights from the head's middle."""
        centre = (_CANVAS / 2 + x * EMBLEM_SIDE, _CANVAS / 2 + y * EMBLEM_SIDE)
        cv2.ellipse(shape, (centre, (width * EMBLEM_SIDE, height * EMBLEM_SIDE), degrees), ink, cv2.FILLED)

    width, is_skull = rng.uniform(0.7, 1.0), rng.random() < 0.7
    blot(0, -0.12, width, 0.76, 255)
    blot(0, 0.12, width * (rng.uniform(0.6, 0.9) if is_skull else 1), 0.76, 255)
    apart, level, slant = width * rng.uniform(0.2, 0.29), rng.uniform(-0.24, -0.06), rng.normal(0, 15)
    socket = rng.uniform((0.2, 0.16), (0.38, 0.3)) if is_skull else rng.uniform(0.07, 0.22, 2)
    glint, hollow = rng.uniform(0.2, 0.55, 2) * (rng.random() < 0.5), rng.uniform(0, 0.25, 2) * is_skull
    for side in (-1, 1):
        blot(side * apart, level, socket[0], socket[1], 0, side * slant)
        blot(side * apart, level, socket[0] * glint[0], socket[1] * glint[1], 255)
        blot(side * width * 0.42, level + 0.33, hollow[0], hollow[1], 0)
    mouth, (across, down) = rng.uniform(0.2, 0.32), rng.uniform((0.35, 0.1), (0.75, 0.3))
    blot(0, mouth, across * width, down, 0)
    blot(0, mouth - down * rng.uniform(0.2, 0.7), across * width * rng.uniform(0.7, 1), down, 255)
    if is_skull:
        blot(0, level + rng.uniform(0.17, 0.26), rng.uniform(0.1, 0.22), rng.uniform(0.13, 0.25), 0)
        for x in np.linspace(-0.45, 0.45, rng.integers(4, 10)) * across * width:
            blot(x, mouth + 0.04 - 0.6 * x * x, rng.uniform(0.01, 0.04), rng.uniform(0.1, 0.22), 0)
    if rng.random() < 0.4:
        word = "".join(map(chr, rng.integers(ord("A"), ord("Z") + 1, rng.integers(4, 8))))
        place = (int(rng.integers(10, 30)), int(rng.integers(20, 36)) if rng.random() < 0.5 else _CANVAS - 4)
        cv2.putText(shape, word, place, cv2.FONT_HERSHEY_DUPLEX, rng.uniform(0.6, 0.9), int(rng.choice([0, 255])), 2)

    edges = cv2.GaussianBlur(shape, (0, 0), rng.uniform(0.8, 2.2)) + _mottle(40, rng) * rng.uniform(0, 45)
    inked = cv2.GaussianBlur((edges > 128).astype(np.float32), (0, 0), 0.6)
    ground, ink = rng.uniform(5, 100), rng.uniform(140, 250)
    if rng.random() < 0.15:
        ground, ink = ink, ground
    cloth = 1 + _mottle(6, rng) * rng.uniform(0, 0.12) + _mottle(24, rng) * rng.uniform(0, 0.04)
    return ((ground + (ink - ground) * inked) * cloth).clip(0, 255).astype(np.uint8)


def _mottle(cells: int, rng: np.random.Generator) -> np.ndarray:
    noise = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(noise, (_CANVAS, _CANVAS), interpolation=cv2.INTER_CUBIC)
