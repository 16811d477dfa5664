"""From a recording to one vector: statistics of each frame's measures. Loudness, and silence at the ends, drop out."""

import numpy as np
import scipy.fft

from host.speech import measures
from host.speech.measures import RATE, decibels

FEATURES = 171
FEATURES_VERSION = 1  # a model is good for the features that it was trained on alone

_FRAME, _HOP = 40 * RATE // 1000, 10 * RATE // 1000
_SPECTRAL = slice(120, 521)  # the middle 25 ms of a frame; pitch needs all of it
_CHUNK = 512  # frames at a time
_CEPSTRA, _LPC_ORDER, _FORMANTS = 12, 16, 3
_LEVELS = (-1.0, -0.5, 0.0, 0.5, 1.0)
_BANDS = (0, 3, 6, 9, 13, 17, 21)  # the first mel band of each wider one

_SILENT_DB = -70  # below full scale
_PAUSE_DB = 30  # below the loud frames
_MAX_APERIODICITY = 0.3
_MIN_VOICED = 10  # frames
_MIN_SWING_DB = 3  # a hum or a tone is steadier than any speech


def describe(samples: np.ndarray) -> np.ndarray | None:
    """The features of mono samples at 16 kHz, or None if no voice is heard."""
    if len(samples) < _FRAME + _MIN_VOICED * _HOP:
        return None
    frames = np.lib.stride_tricks.sliding_window_view(samples, _FRAME)[::_HOP]
    chunks = [_measure(frames[start : start + _CHUNK]) for start in range(0, len(frames), _CHUNK)]
    level, hertz, aperiodicity, timbre, formants = map(np.concatenate, zip(*chunks, strict=True))

    periodic = (aperiodicity < _MAX_APERIODICITY) & (level > _SILENT_DB)
    if periodic.sum() < _MIN_VOICED:
        return None
    loud = np.sort(level[periodic])[-_MIN_VOICED // 2]
    active = level > loud - _PAUSE_DB
    voiced = periodic & active
    if voiced.sum() < _MIN_VOICED or np.ptp(np.percentile(level[voiced], (5, 95))) < _MIN_SWING_DB:
        return None

    level = level - np.percentile(level[voiced], 90)
    voice = np.column_stack([level, aperiodicity, timbre, formants])
    sound = np.column_stack([level, timbre])
    return np.concatenate(
        [
            voice[voiced].mean(axis=0),
            voice[voiced].std(axis=0),
            sound[active].mean(axis=0),
            np.abs(_steps(sound, active)).mean(axis=0),
            _melody(12 * np.log2(hertz / 100), voiced, level),
            _rhythm(active, voiced),
        ]
    )


def _measure(frames: np.ndarray) -> tuple[np.ndarray, ...]:
    frames = frames - frames.mean(axis=1, keepdims=True)
    middle = frames[:, _SPECTRAL]
    level = decibels((middle.astype(float) ** 2).mean(axis=1))
    gain = (10 ** (-level[:, None] / 20)).astype(frames.dtype)
    middle = middle * gain
    windowed = measures.emphasised(middle)
    power, tract = measures.mel_power(windowed), measures.lpc(windowed, _LPC_ORDER)
    timbre = [
        measures.mfcc(power, _CEPSTRA + 1),
        measures.lpcc(tract, _CEPSTRA),
        decibels(np.add.reduceat(power, _BANDS, axis=1)),
        decibels(measures.teager_energy(middle)),
        decibels(measures.level_crossings(middle, _LEVELS) + 1),
        decibels(measures.track_length(middle) + 1),
    ]
    return level, *measures.pitch(frames * gain), np.column_stack(timbre), np.log(measures.formants(tract, _FORMANTS))


def _steps(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The changes between neighbouring frames that are both chosen."""
    steps = np.diff(values, axis=0)[chosen[1:] & chosen[:-1]]
    return steps if len(steps) else np.zeros_like(values[:1])


def _melody(semitones: np.ndarray, voiced: np.ndarray, level: np.ndarray) -> list[float]:
    """The pitch's height, range, movement and overall shape."""
    tune, steps = semitones[voiced], _steps(semitones, voiced)
    glides = steps.clip(-1.5, 1.5)  # a larger step is the tracker's error
    low, middle, high = np.percentile(tune, (10, 50, 90))
    tune = tune.clip(low - 2, high + 2)
    shape = scipy.fft.dct(np.stack([tune, level[voiced]]))[:, 1:4] / len(tune)
    ending = np.median(tune[-max(len(tune) // 8, 1) :]) - middle
    movement = [glides.mean(), np.abs(glides).mean(), np.median(np.abs(glides)), (glides > 0).mean()]
    return [low, middle, high, high - low, tune.std(), ending, *movement, *shape.ravel()]


def _rhythm(active: np.ndarray, voiced: np.ndarray) -> list[float]:
    """The share of the sound that is voiced, and how often voice and sound start."""
    starts = [np.diff(marks, prepend=False)[marks].sum() / active.sum() for marks in (voiced, active)]
    return [voiced.sum() / active.sum(), *starts]
