"""What is measured in each frame of speech. Every function takes frames as rows, and answers with a row for each."""

import numpy as np
import scipy.fft

RATE = 16_000
MEL_BANDS = 26
PITCH_RANGE = (60, 600)  # Hz

_FFT = 512
_PRE_EMPHASIS = 0.97
_FLOOR = 1e-10
_PERIODIC = 0.15  # YIN takes the first dip below this, not the deepest, which may be an octave low


def emphasised(frames: np.ndarray) -> np.ndarray:
    """High-passed, which costs a sample, and under a Hamming window."""
    return (frames[:, 1:] - _PRE_EMPHASIS * frames[:, :-1]) * np.hamming(frames.shape[1] - 1).astype(frames.dtype)


def mel_power(frames: np.ndarray, span_hz: tuple[float, float] = (0, RATE / 2), bands: int = MEL_BANDS) -> np.ndarray:
    """The power under triangles that are evenly spaced on the mel scale."""
    lowest, highest = np.log1p(np.divide(span_hz, 700))
    corners = 700 * np.expm1(np.linspace(lowest, highest, bands + 2))
    bins = scipy.fft.rfftfreq(_FFT, 1 / RATE)
    bank = np.array([np.interp(bins, corners[band : band + 3], (0, 1, 0)) for band in range(bands)])
    return np.abs(scipy.fft.rfft(frames, _FFT)) ** 2 @ bank.T


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, _FLOOR))


def mfcc(power: np.ndarray, count: int) -> np.ndarray:
    """Of `mel_power`. The first coefficient is the level."""
    return scipy.fft.dct(decibels(power), norm="ortho")[:, :count]


def lpc(frames: np.ndarray, order: int, noise: float = _FLOOR) -> np.ndarray:
    """The coefficients 1, a1, a2... of the filter that leaves the least error, by Levinson and Durbin's recursion.

    `noise` is the share of white noise to assume, which keeps the filter from describing what is fainter.
    """
    frames = frames.astype(float)
    length = frames.shape[1]
    lags = np.stack([np.vecdot(frames[:, lag:], frames[:, : length - lag]) for lag in range(order + 1)], axis=1)
    coefficients = np.zeros_like(lags)
    coefficients[:, 0] = 1
    error = lags[:, 0] * (1 + noise) + _FLOOR**2  # keeps silence and pure tones solvable
    for step in range(1, order + 1):
        reflection = -np.vecdot(coefficients[:, :step], lags[:, step:0:-1]) / error
        coefficients[:, : step + 1] += reflection[:, None] * coefficients[:, step::-1]
        error *= 1 - reflection**2
    return coefficients


def lpcc(coefficients: np.ndarray, count: int) -> np.ndarray:
    """The cepstrum of the vocal tract that `lpc` found, from its first coefficient on. `count` is at most the order."""
    cepstrum = np.zeros((len(coefficients), count + 1))
    for n in range(1, count + 1):
        earlier = np.vecdot(cepstrum[:, 1:n] * np.arange(1, n), coefficients[:, n - 1 : 0 : -1])
        cepstrum[:, n] = -coefficients[:, n] - earlier / n
    return cepstrum[:, 1:]


def formants(coefficients: np.ndarray, count: int) -> np.ndarray:
    """In Hz, the lowest peaks of the vocal tract that `lpc` found. Half the rate stands for a missing one."""
    valleys = np.log(np.abs(scipy.fft.rfft(coefficients, _FFT)) + _FLOOR)
    found = (valleys[:, 1:-1] < valleys[:, :-2]) & (valleys[:, 1:-1] <= valleys[:, 2:])
    bins = np.argsort(~found, axis=1, kind="stable")[:, :count]
    return np.where(np.take_along_axis(found, bins, 1), _vertex(valleys, bins + 1) * RATE / _FFT, RATE / 2)


def pitch(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fundamental in Hz by YIN, and the aperiodicity: 0 for a perfect repeat, near 1 for noise."""
    shortest, longest = RATE // PITCH_RANGE[1], RATE // PITCH_RANGE[0] + 2
    width, size = frames.shape[1] - longest, scipy.fft.next_fast_len(frames.shape[1], real=True)
    spectrum = scipy.fft.rfft(frames, size) * scipy.fft.rfft(frames[:, :width], size).conj()
    products = scipy.fft.irfft(spectrum, size)[:, 1 : longest + 1]
    energies = np.cumsum(frames**2, axis=1)
    differences = np.maximum(energies[:, [width - 1]] + energies[:, width:] - energies[:, :longest] - 2 * products, 0)
    differences += _FLOOR
    dips = differences * np.arange(1, longest + 1) / np.cumsum(differences, axis=1)  # column 0 is a lag of 1
    inner = dips[:, shortest:-1]
    limit = np.maximum(_PERIODIC, inner.min(axis=1, keepdims=True) + _PERIODIC / 2)
    column = shortest + np.argmax((inner < limit) & (inner <= dips[:, shortest + 1 :]), axis=1, keepdims=True)
    return RATE / (_vertex(differences, column)[:, 0] + 1), np.take_along_axis(dips, column, 1)[:, 0]


def teager_energy(frames: np.ndarray) -> np.ndarray:
    """The mean of x[n]^2 - x[n-1] x[n+1]: for a tone, the square of its amplitude times sin(its step)."""
    return (frames[:, 1:-1] ** 2 - frames[:, :-2] * frames[:, 2:]).mean(axis=1)


def level_crossings(frames: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
    """Crossings a second, averaged over `levels`, which are in units of the frame's root mean square."""
    unit = np.sqrt((frames**2).mean(axis=1, keepdims=True))
    return np.mean([np.diff(frames > level * unit).mean(axis=1) for level in levels], axis=0) * RATE


def track_length(frames: np.ndarray) -> np.ndarray:
    """The distance that the signal travels in a second, from each extremum to the next."""
    return np.abs(np.diff(frames)).mean(axis=1) * RATE


def _vertex(curves: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Where the parabola through each of `columns` and its neighbours is lowest."""
    before, at, after = (np.take_along_axis(curves, columns + step, 1) for step in (-1, 0, 1))
    return columns + np.clip((before - after) / np.maximum(2 * (before - 2 * at + after), _FLOOR), -1, 1)
