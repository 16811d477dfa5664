"""Speech as a telephone carries it: how to recognise that, and the band that every line has in common."""

import numpy as np
import scipy.signal

from host.speech.measures import RATE

BAND_HZ = (330, 3200)  # inside the nominal 300 to 3,400, since lines differ in how they fall off at the edges

_TAPS = 201
_ENVELOPE_GAIN = 4  # with less, the pitch tracker jumps an octave up; with more, down
# A long recording is filtered in blocks, each with a margin in which the filters settle.
_BLOCK, _MARGIN = 30 * RATE, RATE // 4

_TREBLE_HZ, _MIDDLE_HZ = (5500, 7500), (1500, 3000)
_FRAME = 320
_LEAST_TREBLE_DB = -25  # against the middle; a voice in a studio has about -10


def lacks_treble(samples: np.ndarray) -> bool:
    """Whether the sound has been through a telephone, or through anything else that cuts as much away."""
    power = np.zeros(_FRAME // 2 + 1)
    for start in range(0, len(samples) - _FRAME, _BLOCK):
        block = samples[start : start + _BLOCK]
        power += len(block) * scipy.signal.welch(block, nperseg=_FRAME)[1]
    treble, middle = (
        power[low * _FRAME // RATE : high * _FRAME // RATE].mean() for low, high in (_TREBLE_HZ, _MIDDLE_HZ)
    )
    return bool(treble < middle * 10 ** (_LEAST_TREBLE_DB / 10))


def common_band(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The samples within BAND_HZ, and a signal to track their pitch in.

    A telephone drops the fundamental, and a tracker then locks on a harmonic. But the harmonics beat against each
    other at the fundamental's rate, so the envelope of the sound brings it back.
    """
    signals = np.empty((2, len(samples)), np.float32)
    for start in range(0, len(samples), _BLOCK):
        lead = min(start, _MARGIN)
        for signal, block in zip(signals, _filtered(samples[start - lead : start + _BLOCK + _MARGIN]), strict=True):
            signal[start : start + _BLOCK] = block[lead : lead + _BLOCK]
    return signals[0], signals[1]


def _filtered(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = BAND_HZ
    carrier = np.exp(1j * np.pi * (low + high) / RATE * (np.arange(_TAPS) - _TAPS // 2))
    taps = 2 * scipy.signal.firwin(_TAPS, (high - low) / 2, window=("kaiser", 7), fs=RATE) * carrier
    band, quadrature = (
        scipy.signal.oaconvolve(samples, part.astype(np.float32), "same") for part in (taps.real, taps.imag)
    )
    return band, _between(band, 60, 1000) + _ENVELOPE_GAIN * _between(np.hypot(band, quadrature), 60, 700)


def _between(samples: np.ndarray, low: float, high: float) -> np.ndarray:
    sections = scipy.signal.butter(2, (low, high), "bandpass", output="sos", fs=RATE)
    return scipy.signal.sosfiltfilt(sections.astype(np.float32), samples)
