"""The files of a data set, in a folder or a zip file, and which of them a COCO file means by a name."""

import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from ffp.errors import FfpError
from training.data.folders import all_files, is_clutter
from training.data.names import part_of

Place = PurePosixPath  # below the folder, or within the zip file

_UTF8_NAME = 1 << 11  # among a zip entry's flags


class Collection(AbstractContextManager["Collection"]):
    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise FfpError(f"{path}: no such folder or file")
        self._path, self._archive = path, None if path.is_dir() else _open_zip(path)
        entries = self._archive.infolist() if self._archive else []
        self._entries = {Place(name): entry for entry in entries if not (name := _name_of(entry)).endswith("/")}
        places = self._entries if self._archive else (Place(file.relative_to(path)) for file in all_files(path))
        self.places = sorted(place for place in places if not any(map(is_clutter, place.parts)))
        self._by_ending = defaultdict(list)
        for place in self.places:
            for ending in _endings(str(place)):
                self._by_ending[ending].append(place)

    def read(self, place: Place) -> bytes:
        try:
            return self._archive.read(self._entries[place]) if self._archive else (self._path / place).read_bytes()
        except (
            OSError,
            EOFError,
            RuntimeError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:  # a password is a RuntimeError
            raise FfpError(f"{place.name} cannot be read ({error})") from None

    def identity(self, place: Place) -> Path | Place:
        """The same for all the links to one file."""
        return place if self._archive else (self._path / place).resolve()

    def locate(self, name: str, coco: Place, others: Iterable[Place] = ()) -> Place:
        """Labelling tools keep their own machine's paths, so the picture is the one whose path ends most like `name`.

        Of several, it is the one nearest the `coco` file, or in a folder of the same part, such as `train`. One that
        lies with any of the `others`, the data set's other COCO files, is never taken in the place of a missing one.
        """
        foreign = {other.parent for other in others}.difference(coco.parents)
        written = Place(name.replace("\\", "/"))

        def likeness(place: Place) -> tuple[int, ...]:
            nearness = sum(map(place.is_relative_to, coco.parents))
            same_part = part_named_by(place.parent) == part_named_by(coco)
            return place == coco.parent / written, nearness, same_part, place.name == written.name

        for ending in (*_endings(str(written)), *_endings(unquote(str(written)))):
            if found := [place for place in self._by_ending.get(ending, ()) if foreign.isdisjoint(place.parents)]:
                best, *rest = sorted(found, key=likeness, reverse=True) if len(found) > 1 else found
                for rival in rest:
                    if likeness(rival) == likeness(best) and self.identity(rival) != self.identity(best):
                        raise FfpError(f"the picture {name!r} could be {best} or {rival}")
                return best
        raise FfpError(f"the picture {name!r} is missing")

    def __exit__(self, *_: object) -> None:
        if self._archive:
            self._archive.close()


def part_named_by(place: Place) -> str | None:
    """The part of a data set, such as `train`, that this file or its nearest such folder is named after."""
    return next(filter(None, map(part_of, (place.stem, *reversed(place.parent.parts)))), None)


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise FfpError(
            f"{path}: not a folder or a whole zip file; give the one that holds the pictures and their COCO file"
        ) from None


def _name_of(entry: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without saying so, and PowerShell writes backslashes."""
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _endings(path: str) -> list[tuple[str, ...]]:
    """The longest first. Case and the spelling of accents are left out, as macOS and Windows leave them out."""
    parts = unicodedata.normalize("NFC", path).casefold().split("/")
    return [tuple(parts[start:]) for start in range(len(parts))]
