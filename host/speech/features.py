"""From a recording to one vector: statistics of each frame's measures. Loudness, and silence at the ends, drop out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from host.speech import measures, prosody, telephone
from host.speech.measures import RATE, decibels

FEATURES, TELEPHONE_FEATURES = 171, 207
FEATURES_VERSION = 2  # a model is good only for the features that it was trained on. Version 1 had no telephone ones

_FRAME, _HOP = 40 * RATE // 1000, RATE // prosody.FRAME_RATE
_SPECTRAL = slice(120, 521)  # the middle 25 ms of a frame; pitch needs all of it
_CHUNK = 512  # frames at a time
_CEPSTRA, _LPC_ORDER, _FORMANTS = 12, 16, 3
_LEVELS = (-1.0, -0.5, 0.0, 0.5, 1.0)
_BANDS = (0, 3, 6, 9, 13, 17, 21)  # the first mel band of each wider one

_TELEPHONE_BANDS, _TELEPHONE_LPC_ORDER = 16, 10
_TELEPHONE_NOISE = 1e-3  # of a frame's power; anything fainter may be the line's own
_TELEPHONE_WIDE_BANDS = slice(-11, -3)  # among the columns of timbre
_TELEPHONE_APERIODICITY = 0.5  # a voice's pitch is less clear without its fundamental

_SILENT_DB = -70  # below full scale
_PAUSE_DB = 30  # below the loud frames
_MAX_APERIODICITY = 0.3
_MIN_VOICED = 10  # frames
_MIN_SWING_DB = 3  # a hum or a tone is steadier than any speech
_SHORTEST = _FRAME + _MIN_VOICED * _HOP

# From windowed frames to their columns of timbre, and their formants in Hz.
Spectrum = Callable[[np.ndarray], tuple[list[np.ndarray], np.ndarray]]


@dataclass(frozen=True, kw_only=True, eq=False)
class _Frames:
    level: np.ndarray  # in dB, against the loud voiced frames
    semitones: np.ndarray
    aperiodicity: np.ndarray
    timbre: np.ndarray
    formants: np.ndarray
    active: np.ndarray  # not a pause
    voiced: np.ndarray

    def summary(self) -> np.ndarray:
        voice = np.column_stack([self.level, self.aperiodicity, self.timbre, self.formants])
        sound = np.column_stack([self.level, self.timbre])
        return np.concatenate(
            [
                voice[self.voiced].mean(axis=0),
                voice[self.voiced].std(axis=0),
                sound[self.active].mean(axis=0),
                np.abs(prosody.steps(sound, self.active)).mean(axis=0),
                prosody.melody(self.semitones, self.voiced, self.level),
                prosody.rhythm(self.active, self.voiced),
            ]
        )


def describe(samples: np.ndarray) -> np.ndarray | None:
    """The features of mono samples at 16 kHz, or None if no voice is heard."""
    if len(samples) < _SHORTEST or not (frames := _frames(samples, samples, _spectrum)):
        return None
    return frames.summary()


def describe_telephone(samples: np.ndarray) -> np.ndarray | None:
    """Like `describe`, from the band alone that every telephone carries. More of the prosody makes up for the rest."""
    if len(samples) < _SHORTEST or not (frames := _frames(*telephone.common_band(samples), _telephone_spectrum)):
        return None
    pitched = frames.active & (frames.aperiodicity < _TELEPHONE_APERIODICITY)
    melody = prosody.melody(prosody.without_octave_jumps(frames.semitones, pitched), pitched, frames.level)
    bands = frames.level[:, None] + frames.timbre[:, _TELEPHONE_WIDE_BANDS].reshape(-1, 4, 2).max(axis=2)
    return np.concatenate([frames.summary(), melody, prosody.modulation(bands, frames.active)])


def _frames(samples: np.ndarray, pitched: np.ndarray, spectrum: Spectrum) -> _Frames | None:
    frames = [np.lib.stride_tricks.sliding_window_view(signal, _FRAME)[::_HOP] for signal in (samples, pitched)]
    starts = range(0, len(frames[0]), _CHUNK)
    chunks = [_measure(frames[0][at : at + _CHUNK], frames[1][at : at + _CHUNK], spectrum) for at in starts]
    level, hertz, aperiodicity, timbre, formants = map(np.concatenate, zip(*chunks, strict=True))

    periodic = (aperiodicity < _MAX_APERIODICITY) & (level > _SILENT_DB)
    if periodic.sum() < _MIN_VOICED:
        return None
    loud = np.sort(level[periodic])[-_MIN_VOICED // 2]
    active = level > loud - _PAUSE_DB
    voiced = periodic & active
    if voiced.sum() < _MIN_VOICED or np.ptp(np.percentile(level[voiced], (5, 95))) < _MIN_SWING_DB:
        return None

    return _Frames(
        level=level - np.percentile(level[voiced], 90),
        semitones=12 * np.log2(hertz / 100),
        aperiodicity=aperiodicity,
        timbre=timbre,
        formants=formants,
        active=active,
        voiced=voiced,
    )


def _measure(frames: np.ndarray, pitched: np.ndarray, spectrum: Spectrum) -> tuple[np.ndarray, ...]:
    frames, pitched = (rows - rows.mean(axis=1, keepdims=True) for rows in (frames, pitched))
    middle = frames[:, _SPECTRAL]
    level = decibels((middle.astype(float) ** 2).mean(axis=1))
    gain = (10 ** (-level[:, None] / 20)).astype(frames.dtype)
    middle = middle * gain
    timbre, formants = spectrum(measures.emphasised(middle))
    timbre += [
        decibels(measures.teager_energy(middle)),
        decibels(measures.level_crossings(middle, _LEVELS) + 1),
        decibels(measures.track_length(middle) + 1),
    ]
    return level, *measures.pitch(pitched * gain), np.column_stack(timbre), np.log(formants)


def _spectrum(windowed: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    power, tract = measures.mel_power(windowed), measures.lpc(windowed, _LPC_ORDER)
    bands = decibels(np.add.reduceat(power, _BANDS, axis=1))
    timbre = [measures.mfcc(power, _CEPSTRA + 1), measures.lpcc(tract, _CEPSTRA), bands]
    return timbre, measures.formants(tract, _FORMANTS)


def _telephone_spectrum(windowed: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    power = measures.mel_power(windowed, telephone.BAND_HZ, _TELEPHONE_BANDS)
    power += _TELEPHONE_NOISE * power.mean(axis=1, keepdims=True)
    tract = measures.lpc(windowed[:, ::2], _TELEPHONE_LPC_ORDER, _TELEPHONE_NOISE)  # at 8 kHz, which holds the band
    bands = decibels(np.add.reduceat(power, range(0, _TELEPHONE_BANDS, 2), axis=1))
    timbre = [measures.mfcc(power, _CEPSTRA + 1), measures.lpcc(tract, _TELEPHONE_LPC_ORDER), bands]
    return timbre, measures.formants(tract, _FORMANTS) / 2
