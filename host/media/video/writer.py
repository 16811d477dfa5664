"""RGB frames to an H.264 MP4, the one kind of video that browsers, phones and desktop players all show."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from ffp.errors import FfpError
from host.media.video import Showing

MAX_SIDE = 16_384  # x264's

_FINEST_TICK = Fraction(1, 90_000)  # MP4 keeps a frame's duration in 32 bits
# Without B-frames, frames are stored in the order shown, so the file's length is exact at a variable rate too.
_ENCODER_OPTIONS = {"preset": "veryfast", "crf": "20", "bf": "0"}


@contextmanager
def video_writer(path: Path) -> Iterator[Callable[[np.ndarray, Showing], None]]:
    """Gives a function that adds a frame. Each frame keeps its own time, so a variable rate stays as it was."""
    options = {"movflags": "+faststart"}  # the index goes first, so that a page can play before all has arrived
    name = f"file:{path}"  # without the prefix, FFmpeg takes a name with a colon for an address
    with _as_os_errors(), av.open(name, "w", "mp4", container_options=options) as container:
        track = _Track(container)
        yield track.add
        track.encode(None)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from None


class _Track:
    def __init__(self, container: OutputContainer) -> None:
        self.container, self.converter = container, VideoReformatter()
        self.stream: av.VideoStream | None = None
        self.durations: dict[int | None, int] = {}  # of the frames that are inside the encoder, by their times
        self.last_time = -1

    @_as_os_errors()
    def add(self, pixels: np.ndarray, showing: Showing) -> None:
        if self.stream is None:
            self.size, self.tick = pixels.shape[1::-1], max(showing.tick, _FINEST_TICK)
            self.stream = self._add_stream(showing)
        if pixels.shape[1::-1] != self.size:  # a recorded call changes its size with the connection
            pixels = cv2.resize(pixels, self.size, interpolation=cv2.INTER_AREA)
        # Players want colour at half the resolution, and so even sides.
        pixels = cv2.copyMakeBorder(pixels, 0, self.size[1] % 2, 0, self.size[0] % 2, cv2.BORDER_REPLICATE)
        frame = self.converter.reformat(
            av.VideoFrame.from_numpy_buffer(np.asarray(pixels, np.uint8), "rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        self.last_time = max(round(showing.start / self.tick), self.last_time + 1)
        frame.pts, frame.time_base = self.last_time, self.tick
        self.durations[frame.pts] = max(round(showing.duration / self.tick), 1)
        self.encode(frame)

    def encode(self, frame: av.VideoFrame | None) -> None:
        """None empties the encoder."""
        for packet in self.stream.encode(frame) if self.stream else ():
            packet.duration = self.durations.pop(packet.pts)
            self.container.mux(packet)

    def _add_stream(self, showing: Showing) -> av.VideoStream:
        if max(self.size) > MAX_SIDE:
            raise FfpError(f"an H.264 video's sides are at most {MAX_SIDE:,} pixels: draw it with --stills")
        rate = (1 / showing.duration).limit_denominator(1001)
        stream = self.container.add_stream("libx264", rate, dict(_ENCODER_OPTIONS), time_base=self.tick)
        encoder = stream.codec_context
        encoder.width, encoder.height = (side + side % 2 for side in self.size)
        encoder.pix_fmt = "yuv420p"
        encoder.colorspace, encoder.color_range = Colorspace.ITU709, ColorRange.MPEG
        encoder.color_primaries, encoder.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        encoder.thread_type = "FRAME"
        return stream
