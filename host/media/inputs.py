"""From the names that a user types to the pictures behind them."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ffp.errors import FfpError
from host.images import IMAGE_SUFFIXES, read_image
from host.media.video import Showing

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".wmv", ".ogv", ".3gp"})


@dataclass(frozen=True, slots=True)
class Source:
    name: str  # the path, starting as the user typed it
    short_name: str  # the path below the folder that the user typed, or the file's own name
    error: str | None = None

    @property
    def is_video(self) -> bool:
        return Path(self.name).suffix.lower() in VIDEO_SUFFIXES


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
        return read_image(self.source.name) if self.pixels is None else self.pixels


def find_sources(
    names: Iterable[str],
    skipped_folder: Path | None = None,
    suffixes: Collection[str] = IMAGE_SUFFIXES | VIDEO_SUFFIXES,
    kind: str = "image or video",
) -> list[Source]:
    """A folder stands for the files with these suffixes in and below it, by name. Hidden ones are passed over."""
    sources = []
    for name in names:
        if name and os.path.isdir(name):  # noqa: PTH112, as Path.is_dir raises on a name that it may not look at
            found = _in_folder(name, skipped_folder and skipped_folder.resolve(), suffixes)
            sources += found or [Source(name, "", f"{name}: the folder holds no {kind}")]
        else:
            sources.append(Source(name, Path(name).name))
    return sources


def pictures(sources: Iterable[Source]) -> Iterator[Picture]:
    for source in sources:
        if source.error or not source.is_video:
            yield Picture(source, error=source.error)
            continue
        # FFmpeg takes a tenth of a second to load, which photos need not wait for.
        from host.media.video.reader import read_frames

        try:
            for frame, (pixels, showing) in enumerate(read_frames(source.name)):
                yield Picture(source, frame, pixels, showing)
        except FfpError as error:
            yield Picture(source, error=str(error))


def _in_folder(top: str, skipped: Path | None, suffixes: Collection[str]) -> list[Source]:
    sources = []

    def unreadable(error: OSError) -> None:
        sources.append(Source(error.filename, "", f"{error.filename}: {error.strerror}"))

    for folder, subfolders, files in os.walk(top, onerror=unreadable):
        subfolders[:] = [name for name in _visible(subfolders) if Path(folder, name).resolve() != skipped]
        for name in _visible(files):
            if Path(name).suffix.lower() in suffixes:
                path = os.path.join(folder, name)  # noqa: PTH118, to keep the user's spelling
                sources.append(Source(path, os.path.relpath(path, top)))
    return sources


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))
