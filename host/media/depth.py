"""Samples of more than 8 bits, brought down to 8."""

import numpy as np

from ffp.errors import FfpError

_DEPTHS = (8, 10, 12, 14, 16)
_OVERSHOOT = 0.25  # how far past black and white resampling may push real samples


def used_bits(samples: np.ndarray) -> int:
    """How many bits of 16-bit samples hold the picture: the fewest that its brightest sample needs.

    Cameras put 10, 12 or 14 bits in the low end of a 16-bit file, and the file does not say so.
    """
    brightest = int(samples.max())
    bits = next(bits for bits in _DEPTHS if brightest < 1 << bits)
    if brightest and bits < 16:
        low = samples & 0xFF
        if not low.any() or np.array_equal(low, samples >> 8):  # a dark 8-bit picture that was widened to 16
            return 16
    return bits


def high_bits(samples: np.ndarray, bits: int) -> np.ndarray:
    return (samples >> bits - 8).astype(np.uint8)


def eight_bits(samples: np.ndarray) -> np.ndarray:
    """Integers have up to 16 bits. Real samples run from 0 to 1 or, if they go well past that, to 255."""
    if samples.dtype == np.uint8:
        return samples
    darkest, brightest = samples.min(), samples.max()
    if samples.dtype.kind != "f":
        if darkest < 0 or brightest > 0xFFFF:
            raise FfpError(f"integer samples must lie from 0 to 65535, not from {darkest} to {brightest}")
        samples = samples.astype(np.uint16, copy=False)
        return high_bits(samples, used_bits(samples))
    # A brightest sample between these two ranges is of a normalised or linear picture, whose white is unknown.
    white = 1 if brightest < 16 else 255
    if not (darkest >= -_OVERSHOOT * white and brightest <= (1 + _OVERSHOOT) * white):
        raise FfpError(f"real samples must lie from 0 to 1 or from 0 to 255, not from {darkest} to {brightest}")
    return np.rint(np.clip(samples * np.float32(255 / white), 0, 255)).astype(np.uint8)
