"""The edges network's two fixed layers: edges in eight directions, summed over a grid of overlapping cells."""

import numpy as np

from ffp.layers import Weighted
from training.architectures import blank_layer
from training.quantise import quantise_layer

INPUT_SHAPE = (32, 32, 1)
DIRECTIONS = 8

_BLUR = 0.8  # the deviation, in pixels, of the Gaussian whose slope is the filter
_FAINTEST, _STRONGEST = 2, 20  # in grey levels. Less is noise, and more tells of the light rather than the face
_CELL = 4  # pixels from one cell to the next


def _edge_layer() -> Weighted:
    down, across = np.indices((3, 3)) - 1
    angles = np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)[:, None, None]
    slopes = (across * np.cos(angles) + down * np.sin(angles)) * np.exp(-(across**2 + down**2) / (2 * _BLUR**2))
    slopes /= slopes.clip(min=0).sum(axis=(1, 2), keepdims=True)
    gain = 255 / (_STRONGEST - _FAINTEST)
    real = gain * slopes[..., None], np.full(DIRECTIONS, -gain * _FAINTEST)
    return quantise_layer(blank_layer(real[0].shape), real, input_bits=0)


def _cell_layer() -> Weighted:
    """A cell's weights fall off to its neighbours' middles, so a small shift of the face changes the sums little."""
    ramp = _CELL - np.abs(np.arange(2 * _CELL) - (_CELL - 0.5))
    tent = np.outer(ramp, ramp) / ramp.sum() ** 2
    real = np.tile(tent[..., None], (DIRECTIONS, 1, 1, 1)), np.zeros(DIRECTIONS)
    blank = blank_layer(real[0].shape, stride=(_CELL, _CELL), padding=(_CELL - 1,) * 4, groups=DIRECTIONS)
    return quantise_layer(blank, real, input_bits=0)


LAYERS = _edge_layer(), _cell_layer()
