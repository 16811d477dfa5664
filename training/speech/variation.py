"""Random changes to a recording that stand for other voices, microphones and rooms."""

import numpy as np
import scipy.fft
import soxr

from host.speech.measures import RATE

_SPEED = 0.08  # deviation of the logarithm; pitch and formants move with it
_COLOUR_HZ, _COLOUR_DB = (0, 250, 600, 1200, 2400, 4500, 8000), 2.5
_CUT_OFFS_HZ = (3700, 5200, 7400, 8000, 8000, 8000)  # recordings made at 8 kHz and 11 kHz, or compressed
_NOISE_DB = (25, 70)  # below the voice

_LINE_RATE = 8000
_LINE_EDGES_HZ = ((220, 3200), (380, 3700))  # the lowest and highest of each edge, about the nominal 300 and 3,400
_LINE_ORDERS = (2, 3, 4, 6, 8, 12, 40)  # of a Butterworth filter's slopes
_MU = 255


def varied(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    length = scipy.fft.next_fast_len(len(samples), real=True)
    new_length = scipy.fft.next_fast_len(round(length * np.exp(rng.normal(0, _SPEED))), real=True)
    spectrum = scipy.fft.rfft(samples, length)[: new_length // 2 + 1]
    hertz = np.arange(len(spectrum)) * RATE / new_length
    spectrum *= 10 ** (np.interp(hertz, _COLOUR_HZ, rng.normal(0, _COLOUR_DB, len(_COLOUR_HZ))) / 20)
    noise = rng.normal(0, np.sqrt(np.mean(np.abs(spectrum) ** 2) / 2), 2 * len(spectrum)).view(complex)
    spectrum += noise * 10 ** (-rng.uniform(*_NOISE_DB) / 20)
    spectrum[hertz > rng.choice(_CUT_OFFS_HZ)] = 0
    return scipy.fft.irfft(spectrum, new_length).astype(np.float32)


def telephoned(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Through a telephone's band, with slopes of any steepness, and often through its sample rate and 8-bit code."""
    length = scipy.fft.next_fast_len(len(samples), real=True)
    hertz = scipy.fft.rfftfreq(length, 1 / RATE).clip(min=1)
    low, high = rng.uniform(*_LINE_EDGES_HZ)
    gains = (1 + np.maximum(low / hertz, hertz / high) ** (2 * rng.choice(_LINE_ORDERS))) ** -0.5
    samples = scipy.fft.irfft(scipy.fft.rfft(samples, length) * gains, length)
    samples *= 10 ** (-rng.uniform(0, 20) / 20) / np.abs(samples).max()
    if rng.random() < 1 / 3:
        return samples.astype(np.float32)
    line = soxr.resample(samples, RATE, _LINE_RATE)
    return soxr.resample(_mu_law(line) if rng.random() < 0.5 else line, _LINE_RATE, RATE).astype(np.float32)


def _mu_law(samples: np.ndarray) -> np.ndarray:
    """Coded in 8 bits on a logarithmic scale, and decoded again."""
    codes = np.rint(np.log1p(_MU * np.abs(samples).clip(max=1)) / np.log1p(_MU) * 127)
    return np.sign(samples) * np.expm1(codes / 127 * np.log1p(_MU)) / _MU
