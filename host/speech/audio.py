"""Audio files, at any rate and with any number of channels, to mono samples at 16 kHz."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile
import soxr

from ffp.errors import FfpError
from host.inputs import Source
from host.speech.measures import RATE

MAX_MINUTES = 60

_SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff")
_BLOCK = 1 << 16


class _Stream(soundfile.SoundFile):
    """soundfile seeks after every read if it may, which upsets the MP3 decoder and fails on FLAC of unstated length."""

    def seekable(self) -> bool:
        return False


def read_audio(path: str | Path) -> np.ndarray:
    """The mean of the channels, where full scale is 1."""
    try:
        with Path(path).open("rb") as file, _Stream(file) as sound:
            return _decode(sound)
    except soundfile.LibsndfileError as error:
        raise FfpError(f"{path}: not WAV, FLAC, OGG or MP3 audio, or damaged ({error.error_string})") from None
    except OSError as error:
        raise FfpError(f"{path}: {error.strerror or error}") from None
    except FfpError as error:
        raise FfpError(f"{path}: {error}") from None


def _decode(sound: soundfile.SoundFile) -> np.ndarray:
    """A block at a time, and without trusting the header's length, which a streamed file leaves open."""
    resampler, parts, count = soxr.ResampleStream(sound.samplerate, RATE, 1), [], 0
    while len(block := sound.read(_BLOCK, dtype="float32", always_2d=True)):
        count += len(block)
        if count > MAX_MINUTES * 60 * sound.samplerate:
            raise FfpError(f"the recording is longer than the limit of {MAX_MINUTES} minutes: split it")
        if not np.isfinite(block).all():
            raise FfpError("the recording holds samples that are not finite numbers")
        parts.append(resampler.resample_chunk(block.mean(axis=1)))
    return np.concatenate([*parts, resampler.resample_chunk(np.zeros(0, np.float32), last=True)])


def find_recordings(names: Iterable[str]) -> list[Source]:
    """A folder stands for the recordings in and below it, by name. Hidden and other files are passed over."""
    sources = []
    for name in names:
        if not os.path.isdir(name):  # noqa: PTH112, as Path.is_dir raises on a name that it may not look at
            sources.append(Source(name, Path(name).name))
            continue
        found = sorted(path.relative_to(name) for path in Path(name).rglob("*") if path.suffix.lower() in _SUFFIXES)
        visible = [path for path in found if not any(part.startswith(".") for part in path.parts)]
        sources += [Source(str(name / path), str(path)) for path in visible]
        if not visible:
            sources.append(Source(name, "", f"{name}: the folder holds no recording"))
    return sources
