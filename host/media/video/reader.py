"""Video files to upright RGB frames."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from ffp.errors import FfpError
from host.images import MAX_PIXELS, require_size
from host.media.video import Showing
from host.media.video.containers import find_break

_USUAL_RATE = Fraction(30)  # for a video that states none
_HIGHEST_RATE = 1000  # FFmpeg gives a container's time base, such as 90,000, where it knows no rate
_MILLISECOND = Fraction(1, 1000)
_DECODER_LIMITS = {"max_pixels": str(MAX_PIXELS)}


def ffmpeg_name(path: str | Path) -> str:
    """Without the prefix, FFmpeg takes a name with a colon for an address."""
    return f"file:{path}"


def read_frames(path: str | Path) -> Iterator[tuple[np.ndarray, Showing]]:
    """The frames, one at a time. A truncated or damaged video raises an error after its last good frame."""
    count = 0
    try:
        with av.open(ffmpeg_name(path), options=_DECODER_LIMITS, metadata_errors="ignore") as container:
            break_offset = find_break(path, container.format.name)
            stream = _picture_stream(container, is_broken=break_offset is not None)
            for shown in _as_shown(_decode(container, stream, break_offset), stream):
                yield shown
                count += 1
        if not count:
            raise FfpError("the video has no frames, or is truncated")
    except FfpError as error:
        raise FfpError(f"{path}: {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError, MemoryError) as error:
        raise FfpError(f"{path}: {getattr(error, 'strerror', None) or 'out of memory'}") from None
    except (av.FFmpegError, OSError, _BrokenError):
        cause = f"the video is truncated or damaged: only its first {count} frames can be read"
        raise FfpError(f"{path}: {cause if count else 'not a video, or a truncated or damaged one'}") from None


class _BrokenError(Exception):
    """Damage that FFmpeg would pass over."""


def _picture_stream(container: InputContainer, *, is_broken: bool) -> av.VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.disposition & av.stream.Disposition.attached_pic:
        raise _BrokenError if is_broken else FfpError("the file has no video track")
    if stream.codec_context is None:
        raise _BrokenError if is_broken else FfpError("FFmpeg has no decoder for this video: convert it to H.264")
    require_size(stream.width, stream.height)
    if not (stream.width or is_broken):  # FFmpeg forgets a size that is over its limit
        raise FfpError(f"the video is damaged, or its frames are over the limit of {MAX_PIXELS // 10**6} megapixels")
    stream.codec_context.options = dict(_DECODER_LIMITS)
    stream.thread_count = 1  # with more, errors come late, and PyAV drops those in the last frames
    return stream


def _decode(container: InputContainer, stream: av.VideoStream, break_offset: int | None) -> Iterator[av.VideoFrame]:
    """Stops at the first damage, so that no frame is a decoder's guess, or has the number of one that is lost."""
    trusted = math.inf if break_offset is None else break_offset
    for packet in container.demux(stream):
        is_end = packet.size == 0 and packet.pos is None
        if packet.is_corrupt or (packet.pos or 0) + packet.size > trusted or (is_end and break_offset is not None):
            raise _BrokenError
        for frame in packet.decode():
            if frame.is_corrupt:
                raise _BrokenError
            yield frame


def _as_shown(frames: Iterator[av.VideoFrame], stream: av.VideoStream) -> Iterator[tuple[np.ndarray, Showing]]:
    rate = stream.guessed_rate or _USUAL_RATE
    period = 1 / (rate if rate < _HIGHEST_RATE else _USUAL_RATE)
    tick, aspect = stream.time_base or period, stream.sample_aspect_ratio or Fraction(1)
    finer_tick = Fraction(math.gcd(tick.numerator, period.numerator), math.lcm(tick.denominator, period.denominator))

    def unrounded(ticks: int | None) -> Fraction:
        """Matroska keeps milliseconds, in which a steady 30 frames a second would stutter."""
        seconds = (ticks or 0) * tick
        steady = round(seconds / period) * period
        return steady if abs(steady - seconds) < tick <= _MILLISECOND else seconds

    converter, turn, origin, last = VideoReformatter(), None, 0, None
    for frame in frames:
        if turn is None:
            turn, origin = _Turn.of(frame), frame.pts or 0
            aspect = 1 / aspect if turn.transposed else aspect
        start = unrounded((frame.pts or 0) - origin)
        if last and start <= last.start:  # some formats leave times out, or start them again
            start = last.start + last.duration
        last = Showing(start, unrounded(frame.duration) or period, finer_tick, aspect)
        yield turn.apply(converter.reformat(frame, format="rgb24", threads=1).to_ndarray()), last


@dataclass(frozen=True)
class _Turn:
    """A phone stores what its sensor saw, with a matrix that turns or mirrors it for the screen."""

    transposed: bool = False
    mirrored: bool = False
    upside_down: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "_Turn":
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
        transposed = abs(b) > abs(a)  # (x, y) is shown at (a x + c y, b x + d y)
        return cls(True, c < 0, b < 0) if transposed else cls(False, a < 0, d < 0)

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        if self.transposed:
            pixels = cv2.transpose(pixels)
        if self.mirrored:
            pixels = cv2.flip(pixels, 1)
        if self.upside_down:
            pixels = cv2.flip(pixels, 0)
        return np.ascontiguousarray(pixels)
