"""Random changes to a recording that stand for other voices, microphones and rooms."""

import numpy as np
import scipy.fft

from host.speech.measures import RATE

_SPEED = 0.08  # deviation of the logarithm; pitch and formants move with it
_COLOUR_HZ, _COLOUR_DB = (0, 250, 600, 1200, 2400, 4500, 8000), 2.5
_CUT_OFFS_HZ = (3700, 5200, 7400, 8000, 8000, 8000)  # recordings made at 8 kHz and 11 kHz, or compressed
_NOISE_DB = (25, 70)  # below the voice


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
