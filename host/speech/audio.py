"""Audio files, at any rate and with any number of channels, to mono samples at 16 kHz."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

from ffp.errors import FfpError
from host.media.inputs import Source, find_sources
from host.media.video.reader import ffmpeg_name
from host.speech.measures import RATE

MAX_MINUTES = 60

_SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff")
_BLOCK = 1 << 16


class _Stream(soundfile.SoundFile):
    """soundfile seeks after every read if it may, which fails on FLAC of unstated length."""

    def seekable(self) -> bool:
        return False


def read_audio(path: str | Path) -> np.ndarray:
    """The mean of the channels, where full scale is 1."""
    try:
        with Path(path).open("rb") as file, _Stream(file) as sound:
            rate = sound.samplerate
            return _resampled(_mp3_blocks(path, rate) if sound.format == "MP3" else _blocks(sound), rate)
    except soundfile.LibsndfileError as error:
        raise FfpError(f"{path}: not WAV, FLAC, OGG or MP3 audio, or damaged ({error.error_string})") from None
    except (OSError, av.FFmpegError) as error:
        raise FfpError(f"{path}: {error.strerror or error}") from None
    except FfpError as error:
        raise FfpError(f"{path}: {error}") from None


def _blocks(sound: soundfile.SoundFile) -> Iterator[np.ndarray]:
    """Without trusting the header's length, which a streamed file leaves open."""
    while len(block := sound.read(_BLOCK, dtype="float32", always_2d=True)):
        yield block


def _mp3_blocks(path: str | Path, rate: int) -> Iterator[np.ndarray]:
    """Where no header states the length, libsndfile guesses it from the first frame's bit rate, and stops there."""
    with av.open(ffmpeg_name(path), format="mp3", metadata_errors="ignore") as container:
        for packet in container.demux(container.streams.audio[0]):
            with contextlib.suppress(av.InvalidDataError):  # a tag among the frames
                for frame in packet.decode():
                    if frame.sample_rate != rate:
                        raise FfpError("the recording changes its sample rate: save it again")
                    yield frame.to_ndarray().T


def _resampled(blocks: Iterator[np.ndarray], rate: int) -> np.ndarray:
    resampler, parts, count = soxr.ResampleStream(rate, RATE, 1), [], 0
    for block in blocks:
        count += len(block)
        if count > MAX_MINUTES * 60 * rate:
            raise FfpError(f"the recording is longer than the limit of {MAX_MINUTES} minutes: split it")
        if not np.isfinite(block).all():
            raise FfpError("the recording holds samples that are not finite numbers")
        parts.append(resampler.resample_chunk(block.mean(axis=1)))
    return np.concatenate([*parts, resampler.resample_chunk(np.zeros(0, np.float32), last=True)])


def find_recordings(names: Iterable[str]) -> list[Source]:
    return find_sources(names, suffixes=_SUFFIXES, kind="recording")
