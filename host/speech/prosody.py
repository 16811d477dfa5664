"""How a voice's pitch and loudness move over a recording. Every argument has a row for each frame."""

import numpy as np
import scipy.fft
import scipy.ndimage

FRAME_RATE = 100  # a second

_OCTAVE_FRAMES = 21  # a voice does not leap an octave and come back within these
_MODULATION_HZ = (0.5, 2, 4, 8, 16, 32)  # where each range starts: from phrases, through syllables, to roughness
_MODULATION_DEPTH_DB = 35  # anything fainter may be noise
_LEAST_FFT = 1024


def steps(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The changes between neighbouring frames that are both chosen."""
    steps = np.diff(values, axis=0)[chosen[1:] & chosen[:-1]]
    return steps if len(steps) else np.zeros_like(values[:1])


def melody(semitones: np.ndarray, voiced: np.ndarray, level: np.ndarray) -> list[float]:
    """The pitch's height, range, movement and overall shape."""
    tune = semitones[voiced]
    glides = steps(semitones, voiced).clip(-1.5, 1.5)  # a larger step is the tracker's error
    low, middle, high = np.percentile(tune, (10, 50, 90))
    tune = tune.clip(low - 2, high + 2)
    shape = scipy.fft.dct(np.stack([tune, level[voiced]]))[:, 1:4] / len(tune)
    ending = np.median(tune[-max(len(tune) // 8, 1) :]) - middle
    movement = [glides.mean(), np.abs(glides).mean(), np.median(np.abs(glides)), (glides > 0).mean()]
    return [low, middle, high, high - low, tune.std(), ending, *movement, *shape.ravel()]


def rhythm(active: np.ndarray, voiced: np.ndarray) -> list[float]:
    """The share of the sound that is voiced, and how often voice and sound start."""
    starts = [np.diff(marks, prepend=False)[marks].sum() / active.sum() for marks in (voiced, active)]
    return [voiced.sum() / active.sum(), *starts]


def without_octave_jumps(semitones: np.ndarray, voiced: np.ndarray) -> np.ndarray:
    """Each voiced frame is moved to the octave of those around it, and single outliers are smoothed away."""
    tune, mended = semitones[voiced], semitones.copy()
    octaves = np.rint((tune - scipy.ndimage.median_filter(tune, _OCTAVE_FRAMES)) / 12)
    mended[voiced] = scipy.ndimage.median_filter(tune - 12 * octaves, 3)
    return mended


def modulation(levels: np.ndarray, active: np.ndarray) -> np.ndarray:
    """For each range of rates and each column of levels in dB, the logarithm of how much it swings at those rates."""
    first, last = np.flatnonzero(active)[[0, -1]]
    levels = levels[first : last + 1]
    levels = np.maximum(levels, levels.max(axis=0) - _MODULATION_DEPTH_DB)
    size = max(scipy.fft.next_fast_len(len(levels), real=True), _LEAST_FFT)
    power = np.abs(scipy.fft.rfft(levels - levels.mean(axis=0), size, axis=0)) ** 2 / (len(levels) * size)
    starts = np.rint(np.multiply(_MODULATION_HZ, size / FRAME_RATE)).astype(int)
    return np.log(np.add.reduceat(power, starts) + 1e-9).ravel()
