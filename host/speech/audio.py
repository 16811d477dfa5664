"""Audio files, at any rate and with any number of channels, to mono samples at 16 kHz."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
import soxr
from av.container import InputContainer

from ffp.errors import FfpError
from host.media.ffmpeg import open_file
from host.media.inputs import Source, find_sources
from host.media.kinds import RECORDINGS
from host.speech.measures import RATE

MAX_MINUTES = 60

_TAGGED = ("mp3", "aac")  # bare streams, which may have tags among their frames


def read_audio(path: str | Path) -> np.ndarray:
    """The mean of the channels, where full scale is 1. Of a video, its sound track."""
    try:
        with open_file(path) as container:
            return _resampled(_frames(container))
    except OSError as error:
        raise FfpError(f"{path}: {error.strerror or error}") from None
    except av.FFmpegError:
        raise FfpError(f"{path}: not a recording, or a truncated or damaged one") from None
    except FfpError as error:
        raise FfpError(f"{path}: {error}") from None


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    stream = container.streams.best("audio")
    if not isinstance(stream, av.AudioStream):
        raise FfpError("the file has no sound track")
    if stream.codec_context is None:
        raise FfpError("FFmpeg has no decoder for this recording: convert it to WAV")
    for packet in container.demux(stream):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            # A recording that was stopped abruptly may end in part of a sample.
            if container.format.name not in _TAGGED and not stream.codec_context.name.startswith("pcm"):
                raise


def _mono(frame: av.AudioFrame) -> np.ndarray:
    channels = frame.layout.nb_channels
    samples = frame.to_ndarray()
    mean = (samples if frame.format.is_planar else samples.reshape(-1, channels).T).mean(axis=0, dtype=np.float32)
    if samples.dtype.kind == "f":
        return mean
    return mean / np.float32(1 << frame.format.bits - 1) - (samples.dtype.kind == "u")


def _resampled(frames: Iterator[av.AudioFrame]) -> np.ndarray:
    nothing = np.zeros(0, np.float32)
    parts, seconds = [nothing], 0.0
    for rate, at_one_rate in itertools.groupby(frames, lambda frame: frame.sample_rate):
        resampler = soxr.ResampleStream(rate, RATE, 1)
        for block in map(_mono, at_one_rate):
            seconds += len(block) / rate
            if seconds > MAX_MINUTES * 60:
                raise FfpError(f"the recording is longer than the limit of {MAX_MINUTES} minutes: split it")
            if not np.isfinite(block).all():
                raise FfpError("the recording holds samples that are not finite numbers")
            parts.append(resampler.resample_chunk(block))
        parts.append(resampler.resample_chunk(nothing, last=True))
    return np.concatenate(parts)


def find_recordings(names: Iterable[str]) -> list[Source]:
    return find_sources(map(str, names), kind=RECORDINGS)
