"""The block DCT as an FFP layer."""

import numpy as np
import scipy.fft

from ffp.crop import Preprocessing
from ffp.layers import Weighted
from host.identity.portrait import whole
from training.architectures import SIGNED

INPUT_SHAPE = (32, 32, 1)
PREPROCESSING = Preprocessing(normalise=False)  # a portrait is equalised already
BLOCK = 8
FREQUENCIES = sorted(np.ndindex(BLOCK, BLOCK), key=lambda pair: pair[0] ** 2 + pair[1] ** 2)[:15]

_WEIGHT_FRACTION_BITS = 9


def _layer() -> Weighted:
    """The orthonormal transform of each block about mid-grey, over 8, which is what fits a byte."""
    waves = scipy.fft.dct(np.eye(BLOCK), norm="ortho", axis=0)
    basis = np.array([np.outer(waves[down], waves[across]) for down, across in FREQUENCIES])
    weights = np.rint(basis * (1 << _WEIGHT_FRACTION_BITS)).astype(int)
    return Weighted(
        weights=weights[..., None],
        bias=-128 * weights.sum(axis=(1, 2)),
        shift=np.full(len(weights), _WEIGHT_FRACTION_BITS + 3),
        stride=(BLOCK, BLOCK),
        clamp=SIGNED,
    )


DCT = _layer()
SHAPE = DCT.output_shape(INPUT_SHAPE)


def coefficients(portraits: np.ndarray) -> np.ndarray:
    """A row for each portrait: the very integers that a device's first layer gives."""
    crop = whole(INPUT_SHAPE)
    pixels = np.array([crop.sample(portrait) for portrait in portraits], np.int16)
    return DCT.apply(pixels[..., None]).reshape(len(portraits), -1)
