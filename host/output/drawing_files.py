"""The files that `--draw` makes: pictures, videos, and the stills of videos."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image

from ffp.errors import FfpError
from ffp.files import creating
from host.media.inputs import Source
from host.media.video import Showing
from host.output.drawing import encode, save_new

_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".heic", ".heif", ".avif", ".webp")  # lossy already, and slow to save as PNG

Drawing = bytes | np.ndarray  # a picture's file, or the pixels of a video's frame


class DrawingFolder:
    """Saves drawings in the order of their inputs. A video that is not finished leaves no file."""

    def __init__(self, path: Path, *, stills: bool) -> None:
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FfpError(f"{path}: cannot make this folder for --draw: {error.strerror}") from None
        self.path, self.stills = path, stills
        self._video = ExitStack()
        self._add_frame: Callable[[np.ndarray, Any], None] | None = None

    def pack(self, source: Source, image: Image.Image) -> Drawing:
        """The part of saving that any thread can do."""
        suffix = self._path_of(source).suffix
        return np.asarray(image) if suffix == ".mp4" else encode(image, suffix)

    def add(self, source: Source, frame: int, showing: Showing | None, drawing: Drawing) -> None:
        with self._writing(source, frame) as path:
            if isinstance(drawing, bytes):
                save_new(path, drawing)
                return
            if frame == 0:
                from host.media.video.writer import video_writer

                partial = self._video.enter_context(creating(path))
                self._add_frame = self._video.enter_context(video_writer(partial))
            if self._add_frame:
                self._add_frame(drawing, showing)

    def finish(self, source: Source) -> None:
        """After an input's last frame: its video, if it has one, takes its name."""
        if self._add_frame:
            self._add_frame = None
            with self._writing(source):
                self._video.close()

    def discard(self) -> None:
        """Give up the video in hand. Its further frames are passed over."""
        self._add_frame = None
        with suppress(FfpError, OSError), self._video:
            raise FfpError("the video is not whole")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.discard()

    def _path_of(self, source: Source, frame: int = 0) -> Path:
        path = self.path / source.short_name
        if source.is_video:
            return path.with_name(f"{path.stem}-{frame:06}.jpg") if self.stills else path.with_suffix(".mp4")
        return path.with_suffix(".jpg" if path.suffix.lower() in _PHOTO_SUFFIXES else ".png")

    @contextmanager
    def _writing(self, source: Source, frame: int = 0) -> Iterator[Path]:
        path = self._path_of(source, frame)
        try:
            yield path
        except (FfpError, OSError) as error:
            raise FfpError(f"{source.name}: cannot write {path}: {getattr(error, 'strerror', error)}") from None
