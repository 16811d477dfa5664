"""From the names that a user types to the pictures behind them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ffp.errors import FfpError
from host.images import IMAGE_SUFFIXES, read_image
from host.media.addresses import file_name, is_address, without_password
from host.media.folders import files_below
from host.media.kinds import PICTURES, Kind, is_still
from host.media.video import Showing


@dataclass(frozen=True)
class Source:
    name: str  # the path, starting as the user typed it, or the address without its password
    short_name: str  # the path below the folder that the user typed, or the file's own name
    error: str | None = None
    address: str | None = field(default=None, repr=False)

    @classmethod
    def named(cls, name: str | Path) -> "Source":
        if is_address(name):
            return cls(without_password(name), file_name(name), address=name)
        return cls(os.fspath(name), Path(name).name)

    @property
    def has_image_name(self) -> bool:
        return Path(self.short_name).suffix.lower() in IMAGE_SUFFIXES

    @cached_property
    def is_video(self) -> bool:
        """A file is known by its content. An address goes by its name, as a stream may be there to read only once."""
        return not self.error and not (self.has_image_name if self.address else is_still(self.name))

    @property
    def may_move(self) -> bool:
        return self.is_video or self.short_name.lower().endswith(".gif")

    def read_image(self) -> np.ndarray:
        if self.error:
            raise FfpError(self.error)
        if not self.address:
            return read_image(self.name)
        from host.media.ffmpeg import download_image

        try:
            return read_image(download_image(self.address))
        except FfpError as error:
            raise FfpError(f"{self.name}: {error}") from None

    def frames(self) -> Iterator[tuple[np.ndarray, Showing]]:
        """The frames of a video or an animated GIF, or an image as a video of one frame."""
        if not self.may_move:
            yield self.read_image(), Showing.of_still()
            return
        # FFmpeg takes a tenth of a second to load, which photos need not wait for.
        from host.media.video.reader import read_frames

        yield from read_frames(self.address or self.name)


@dataclass(frozen=True, eq=False)
class Picture:
    """An image, not yet decoded so that any thread can do that; a video's frame; or the failure to get either."""

    source: Source
    frame: int = 0
    pixels: np.ndarray | None = None
    showing: Showing | None = None
    error: str | None = None

    def read(self) -> np.ndarray:
        if self.error:
            raise FfpError(self.error)
        return self.source.read_image() if self.pixels is None else self.pixels


def find_sources(
    names: Iterable[str | Path], skipped_folder: Path | None = None, kind: Kind = PICTURES
) -> list[Source]:
    """A folder stands for the files of this kind in and below it."""
    sources = []
    for name in names:
        if not is_address(name) and os.path.isdir(name):  # noqa: PTH112, as Path.is_dir may raise
            found = _in_folder(os.fspath(name), skipped_folder, kind)
            sources += found or [Source(os.fspath(name), "", f"{name}: the folder holds no {kind.name}")]
        else:
            sources.append(Source.named(name))
    return sources


def pictures(sources: Iterable[Source]) -> Iterator[Picture]:
    for source in sources:
        if not source.is_video:
            yield Picture(source)
            continue
        try:
            for frame, (pixels, showing) in enumerate(source.frames()):
                yield Picture(source, frame, pixels, showing)
        except FfpError as error:
            yield Picture(source, error=str(error))


def _in_folder(top: str, skipped: Path | None, kind: Kind) -> list[Source]:
    sources = []

    def unreadable(error: OSError) -> None:
        sources.append(Source(str(error.filename), "", f"{error.filename}: {error.strerror}"))

    for below in files_below(top, unreadable, skipped):
        try:
            if kind.takes(Path(top, below)):
                sources.append(Source(os.path.join(top, below), str(below)))  # noqa: PTH118, in the user's spelling
        except OSError as error:
            unreadable(error)
    return sources
