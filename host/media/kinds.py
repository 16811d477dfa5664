"""What a file is, by its content. FFmpeg takes a tenth of a second to load, so photos are told without it."""

import mimetypes
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ffp.errors import FfpError
from host.images import IMAGE_SUFFIXES, image_format, is_motion_jpeg


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


VIDEO_SUFFIXES = _suffixes("mp4 m4v mov mkv webm avi mpg mpeg wmv ogv 3gp flv m2ts mjpeg mjpg h264 h265 hevc")
_SOUND_SUFFIXES = _suffixes("wav flac ogg oga opus mp3 aif aiff m4a aac wma amr weba")
# Raw photos and a camera's previews, in which the decoders would find only a thumbnail.
_CAMERA_SUFFIXES = _suffixes("arw cr2 cr3 dng nef orf pef raf rw2 srw thm lrv")
_DOCUMENT_SUFFIXES = frozenset(
    suffix
    for suffix, name in mimetypes.MimeTypes().types_map[True].items()  # Python's own table, alike on every computer
    if name.startswith("text/") or name in ("application/json", "application/pdf", "application/zip")
)


def is_still(path: str | Path) -> bool:
    """Whether a file is for Pillow to read. One that cannot be looked into is, so that its error is reported."""
    path = Path(path)
    try:
        if not path.is_file():  # a pipe's bytes can be read only once
            return path.suffix.lower() not in VIDEO_SUFFIXES
        with path.open("rb") as file:
            format = image_format(file)
            return format is not None and not (format == "JPEG" and is_motion_jpeg(file))
    except OSError:
        return True


def _tracks(path: Path) -> set[str]:
    """Which of "video" and "audio" FFmpeg finds in a file. A cover or a lone picture is no video."""
    import av

    from host.media.ffmpeg import open_file

    try:
        with open_file(path) as container:
            is_picture = container.format.name.endswith("_pipe") and container.format.name != "jpeg_pipe"
            return {
                stream.type
                for stream in (*container.streams.video, *container.streams.audio)
                if getattr(stream.codec_context, "format", None)  # known once a frame is decoded
                if not (is_picture or stream.disposition & av.stream.Disposition.attached_pic)
            }
    except (FfpError, OSError, av.FFmpegError):
        return set()


@dataclass(frozen=True)
class Kind:
    """Which of a folder's files a command takes."""

    name: str
    suffixes: frozenset[str]
    holds: Callable[[Path], bool]

    def takes(self, path: Path) -> bool:
        """A file that is named as one of this kind is always taken, so that a damaged one is reported."""
        suffix = path.suffix.lower()
        if suffix in self.suffixes:
            return not path.is_fifo()
        return suffix not in _DOCUMENT_SUFFIXES | _CAMERA_SUFFIXES and path.is_file() and self.holds(path)


PICTURES = Kind(
    "image or video", IMAGE_SUFFIXES | VIDEO_SUFFIXES, lambda path: is_still(path) or "video" in _tracks(path)
)
RECORDINGS = Kind("recording", _SOUND_SUFFIXES, lambda path: not is_still(path) and _tracks(path) == {"audio"})
