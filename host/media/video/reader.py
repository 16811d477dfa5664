"""Video files and streams to RGB frames, as a player shows them: upright, and with square pixels."""

import errno
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.filter import Graph
from av.video.reformatter import VideoReformatter

from ffp.errors import FfpError
from host.images import MAX_PIXELS, require_size
from host.media.addresses import is_address, without_password
from host.media.depth import high_bits, used_bits
from host.media.ffmpeg import DECODER_LIMITS, open_media
from host.media.video import USUAL_RATE, Showing

_HIGHEST_RATE = 1000  # FFmpeg gives a container's time base, such as 90,000, where it knows no rate
_MILLISECOND = Fraction(1, 1000)
_STATE_THEIR_LENGTH = ("mov", "matroska", "avi", "asf", "flv", "mxf")  # FFmpeg only estimates that of the others


def read_frames(name: str | Path) -> Iterator[tuple[np.ndarray, Showing]]:
    """The frames, one at a time. A truncated or damaged video raises an error after its last good frame."""
    count, shown_name = 0, without_password(name)
    try:
        with open_media(name) as container:
            stream = _picture_stream(container)
            is_live = is_address(name) and not container.duration
            for shown in _as_shown(_decode(container, stream, is_live=is_live), stream):
                yield shown
                count += 1
        if not count:
            raise FfpError("the video has no frames, or is truncated")
    except FfpError as error:
        raise FfpError(f"{shown_name}: {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError, MemoryError) as error:
        raise FfpError(f"{shown_name}: {getattr(error, 'strerror', None) or 'out of memory'}") from None
    except (av.FFmpegError, OSError, _BrokenError):
        cause = f"the video is truncated or damaged: only its first {count} frames can be read"
        nothing = "not an image and not a video, or else truncated or damaged"
        raise FfpError(f"{shown_name}: {cause if count else nothing}") from None


class _BrokenError(Exception):
    """Damage that FFmpeg would pass over."""


def _picture_stream(container: InputContainer) -> av.VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.disposition & av.stream.Disposition.attached_pic:
        raise FfpError("the file has no video track") if container.streams.audio else _BrokenError
    if (decoder := stream.codec_context) is None:
        raise FfpError("the video is damaged, or FFmpeg has no decoder for it: convert it to H.264")
    require_size(decoder.width, decoder.height)
    if not decoder.width:  # FFmpeg forgets a size that is over its limit
        raise FfpError(f"the video is damaged, or its frames are over the limit of {MAX_PIXELS // 10**6} megapixels")
    decoder.options = dict(DECODER_LIMITS)
    decoder.thread_count = 1  # with more, errors come late, and PyAV drops those in the last frames
    return stream


def _period(stream: av.VideoStream) -> Fraction:
    rate = stream.guessed_rate or USUAL_RATE
    return 1 / (rate if rate < _HIGHEST_RATE else USUAL_RATE)


def _decode(container: InputContainer, stream: av.VideoStream, *, is_live: bool) -> Iterator[av.VideoFrame]:
    """No frame is a decoder's guess. A file stops at its first damage, and a live stream goes on after it.

    A broadcast may start between two key frames, so what cannot be decoded before the first is no damage.
    """
    # Where two recordings were joined, FFmpeg marks a whole MPEG-TS packet as corrupt. The decoder finds real damage.
    trusts_marks = container.format.name not in ("mpegts", "hls")
    has_started = False
    for packet in (_live_packets if is_live else _packets)(container, stream):
        has_started |= packet.is_keyframe
        try:
            if packet.is_corrupt and trusts_marks:
                raise _BrokenError
            for frame in packet.decode():
                if not isinstance(frame, av.VideoFrame) or frame.is_corrupt:
                    raise _BrokenError
                has_started = True
                yield frame
        except (_BrokenError, av.InvalidDataError):
            if has_started and not is_live:
                raise


def _live_packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """A stream of no stated length ends when its server hangs up, which FFmpeg reports as an I/O error."""
    try:
        yield from container.demux(stream)
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        empty = av.Packet()  # brings out the frames that the decoder still holds
        empty.stream = stream
        yield empty


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """FFmpeg takes the end of a cut file for the end of the video, so that is checked against the stated length.

    Every track counts, as the sound may outlast the pictures.
    """
    stated, reached = _stated_seconds(container, stream), 0.0
    previous, longest_frame = math.inf, float(_period(stream))
    for packet in container.demux():
        tick = float(packet.time_base or 0)
        reached = max(reached, ((packet.pts or packet.dts or 0) + (packet.duration or 0)) * tick)
        if packet.stream is not stream:
            continue
        if packet.dts is not None:
            longest_frame, previous = max(longest_frame, packet.dts * tick - previous), packet.dts * tick
        if not packet.size and packet.pos is None:  # the last packet, which empties the decoder
            ends_early = stated - reached > max(1.5 * longest_frame, min(stated / 20, 1))
            if ends_early or _index_passes_the_end(container, stream):
                raise _BrokenError
        yield packet


def _index_passes_the_end(container: InputContainer, stream: av.VideoStream) -> bool:
    index = stream.index_entries
    return len(index) > 0 and 0 < (container.size or 0) < index[-1].pos + index[-1].size


def _stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    format = container.format.name.split(",")[0]
    if format == "avi" and stream.time_base:  # FFmpeg shortens a cut AVI's duration, but keeps its count of frames
        return float(stream.frames * stream.time_base) if stream.frames < 1 << 30 else 0
    if format not in _STATE_THEIR_LENGTH:
        return 0
    return ((container.duration or 0) + min(container.start_time or 0, 0)) / av.time_base


def _as_shown(frames: Iterator[av.VideoFrame], stream: av.VideoStream) -> Iterator[tuple[np.ndarray, Showing]]:
    period = _period(stream)
    tick = stream.time_base or period
    finer_tick = Fraction(math.gcd(tick.numerator, period.numerator), math.lcm(tick.denominator, period.denominator))

    def unrounded(ticks: int | None) -> Fraction:
        """Matroska keeps milliseconds, in which a steady 30 frames a second would stutter."""
        seconds = (ticks or 0) * tick
        steady = round(seconds / period) * period
        return steady if abs(steady - seconds) < tick <= _MILLISECOND else seconds

    screen, origin, last = None, 0, None
    for frame in frames:
        if screen is None:
            screen, origin = _Screen(stream, frame), frame.pts or 0
        start = unrounded((frame.pts or 0) - origin)
        if last and start <= last.start:  # some formats leave times out, or start them again
            start = last.start + last.duration
        last = Showing(start, unrounded(frame.duration) or period, finer_tick)
        yield screen.pixels_of(frame), last


class _Screen:
    """Turns one stream's frames into the pixels that a player would show."""

    def __init__(self, stream: av.VideoStream, first: av.VideoFrame) -> None:
        self._stream, self._turn, self._converter = stream, _Turn.of(first), VideoReformatter()
        self._first_aspect = stream.codec_context.sample_aspect_ratio
        self._bits = 8

    def pixels_of(self, frame: av.VideoFrame) -> np.ndarray:
        return self._turn.apply(self._with_square_pixels(self._rgb(frame)))

    def _rgb(self, frame: av.VideoFrame) -> np.ndarray:
        is_grey = frame.format.name.startswith(("gray", "ya"))
        if not ((is_grey or frame.format.is_rgb) and frame.format.components[0].bits == 16):
            return self._converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
        samples = self._converter.reformat(frame, format="gray16le" if is_grey else "rgb48le", threads=1).to_ndarray()
        self._bits = max(self._bits, used_bits(samples))  # so that a dark scene is not brightened
        pixels = high_bits(samples, self._bits)
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if is_grey else pixels

    def _with_square_pixels(self, pixels: np.ndarray) -> np.ndarray:
        """The container's word on their shape counts, unless the decoder's changes on the way, as in broadcasts."""
        latest = self._stream.codec_context.sample_aspect_ratio
        aspect = (latest if latest != self._first_aspect else self._stream.sample_aspect_ratio or latest) or 1
        height, stored_width = pixels.shape[:2]
        width = max(round(stored_width * aspect), 1)
        if width == stored_width:
            return pixels
        require_size(width, height)
        return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_CUBIC if aspect > 1 else cv2.INTER_AREA)


@dataclass(frozen=True)
class _Turn:
    """A phone stores what its sensor saw, with a matrix that turns or mirrors it for the screen."""

    transposed: bool = False
    mirrored: bool = False
    upside_down: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "_Turn":
        if (matrix := _without_colour_profile(frame).side_data.get("DISPLAYMATRIX")) is None:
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


def _without_colour_profile(frame: av.VideoFrame) -> av.VideoFrame:
    """Once `side_data` is read, PyAV and FFmpeg both free a colour profile's name, which crashes the process."""
    graph = Graph()
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=_MILLISECOND)
    graph.link_nodes(source, graph.add("sidedata", mode="delete", type="ICC_PROFILE"), graph.add("buffersink"))
    graph.configure()
    graph.vpush(frame)
    return graph.vpull()
