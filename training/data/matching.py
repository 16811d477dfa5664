"""Which row of a label table belongs to which image: by name wherever the table gives names, else row for row."""

import logging
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ffp.errors import FfpError
from host.images import IMAGE_SUFFIXES
from host.media.tables import Row
from training.data.names import part_of, plain_name

_SAMPLE = 200  # rows that tell what a column holds
_NUMBER = re.compile(r"[-+]?[\d.,]*\d(e[-+]?\d+)?|nan?|#?n/a", re.IGNORECASE)
_NAME_HEADER = re.compile(r"(.*_)?(file|filename|name|image|img|photo|picture|path|frame|id)(_.*)?")

Parts = tuple[str, ...]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Images:
    """What a table's rows may stand for."""

    paths: Sequence[str]  # of the examples, in their order
    classes: Sequence[str] = ()  # of each, if a column of the table may repeat them
    others: Sequence[str] = ()  # the data set's other images, whose rows must not be taken for an example's


def rows_of_images(rows: Sequence[Row], images: Images, label_columns: Collection[str]) -> dict[int, Row]:
    """The row of each example that has one, by the example's number."""
    path, filled = rows[0].path, [row for row in rows if not row.blank]
    free = [column for column in rows[0].cells if column not in label_columns]
    class_columns = [column for column in free if _holds_classes(column, filled, images.classes)]
    free = [column for column in free if column not in class_columns]
    finder = _Finder([*images.paths, *images.others])
    for columns in _name_columns(filled, free):
        found = {column: finder.find([row.cells[column] for row in filled]) for column in columns}
        best = max(columns, key=lambda column: _hits(found[column]))
        if _names_images(best, filled, found[best]):
            for column in columns:
                if _hits(found[column]) == _hits(found[best]) and found[column] != found[best]:
                    raise FfpError(f"{path}: both {best!r} and {column!r} name images; call the right one 'file'")
            return _by_name(filled, best, found[best], images, class_columns)
    for column in free:
        if _seems_to_name(column, [row.cells[column] for row in filled]):
            cell = next((row.cells[column] for row in filled if row.cells[column]), "")
            raise FfpError(
                f"{path}: no row names an image of the data set: the column {column!r} has {cell[:80]!r}, and an "
                f"image is called {Path(images.paths[0]).name!r}. Correct the names, or remove a column that has none"
            )
    return _by_position(rows, filled, images, class_columns)


def _holds_classes(column: str, rows: Sequence[Row], classes: Sequence[str]) -> bool:
    names, cells = set(map(plain_name, set(classes))), {row.cells[column] for row in rows}
    return column != "file" and len(cells) == len(names) and set(map(plain_name, cells)) == names


def _name_columns(rows: Sequence[Row], free: Sequence[str]) -> list[list[str]]:
    """The columns that could hold names, in groups, the likeliest first."""
    if "file" in free:
        return [["file"]]
    samples = {column: [cell for row in rows[:_SAMPLE] if (cell := row.cells[column])] for column in free}
    text = [column for column, cells in samples.items() if not all(map(_NUMBER.fullmatch, cells))]
    whole = [column for column, cells in samples.items() if cells and all(map(str.isdecimal, cells))]
    return [columns for columns in (text, whole) if columns]


def _names_images(column: str, rows: Sequence[Row], found: Sequence[list[int]]) -> bool:
    """An age or a row's number may equal an image's name by chance, so plain numbers need more evidence."""
    cells, hits = [row.cells[column] for row in rows], _hits(found)
    is_telling = len(set(cells)) == len(cells) or _NAME_HEADER.fullmatch(column) or not all(map(str.isdecimal, cells))
    return hits > 0 and bool((hits == len(cells) and is_telling) or _seems_to_name(column, cells))


def _seems_to_name(column: str, cells: Sequence[str]) -> bool:
    given = list(filter(None, cells))
    if column == "file" or any(Path(cell).suffix.lower() in IMAGE_SUFFIXES for cell in given[:_SAMPLE]):
        return True
    if len(set(given)) <= max(len(cells) / 2, 1):
        return False  # a remark here and there, or a category
    if all(map(str.isdecimal, given)):
        counts_rows = any(given == [str(first + number) for number in range(len(given))] for first in (0, 1))
        return bool(_NAME_HEADER.fullmatch(column)) and not counts_rows
    return not all(map(_NUMBER.fullmatch, given[:_SAMPLE]))


def _by_name(
    rows: Sequence[Row], column: str, found: Sequence[list[int]], images: Images, class_columns: Sequence[str]
) -> dict[int, Row]:
    path, count = rows[0].path, len(images.paths)
    matched: dict[int, Row] = {}
    for row, numbers in zip(rows, found, strict=True):
        if len(numbers) > 1 and numbers[-1] < count and class_columns:  # each class may have a 1.png
            stated = plain_name(row.cells[class_columns[0]])
            numbers = [number for number in numbers if plain_name(images.classes[number]) == stated] or numbers
        if not numbers or numbers[0] >= count:
            continue
        if len(numbers) > 1:
            first, second = ([*images.paths, *images.others][number] for number in numbers[:2])
            raise row.error(f"{row.cells[column]!r} may be {first} or {second}: give more of its path")
        if matched.setdefault(numbers[0], row) is not row:
            raise row.error(f"{row.cells[column]!r} already has labels, on line {matched[numbers[0]].line}")
    if not matched:
        raise FfpError(f"{path}: no row names an image of this part of the data set, such as {images.paths[0]!r}")
    log.info("%s: matched to the images by the column %r", path, column)
    if without := [name for number, name in enumerate(images.paths) if number not in matched]:
        log.warning("%s: %d of %d images have no row, such as %r", path, len(without), count, without[0])
    return matched


def _by_position(
    rows: Sequence[Row], filled: Sequence[Row], images: Images, class_columns: Sequence[str]
) -> dict[int, Row]:
    path, count = rows[0].path, len(images.paths)
    rows = filled if len(filled) == count else rows  # otherwise a blank row is an image without labels
    if len(rows) < count or not all(row.blank for row in rows[count:]):
        raise FfpError(f"{path}: {len(rows)} rows for {count} images; match them, or add a 'file' column")
    for column in class_columns:
        for row, image, name in zip(rows, images.paths, images.classes, strict=False):
            if not row.blank and plain_name(row.cells[column]) != plain_name(name):
                raise row.error(f"this row is {row.cells[column]!r}, but would go to {image}; add a 'file' column")
    log.info("%s: it names no images, so its rows go to them in order, the first to %s", path, images.paths[0])
    return dict(enumerate(rows[:count]))


def _hits(found: Sequence[list[int]]) -> int:
    return sum(map(bool, found))


def _bare(parts: Parts) -> Parts:
    """Without case, the image's suffix, and the leading zeros that a spreadsheet drops from a number."""
    *folders, name = (part.lower() for part in parts)
    stem, dot, suffix = name.rpartition(".")
    name = stem if dot + suffix in IMAGE_SUFFIXES else name
    return (*folders, name.lstrip("0") or "0") if name.isdecimal() else (*folders, name)


class _Finder:
    """Finds the images whose paths end in a given name."""

    def __init__(self, paths: Sequence[str]) -> None:
        whole = [_parts(os.path.abspath(path)) for path in paths]  # noqa: PTH100, as links must keep their names
        self.is_split = any(map(part_of, {part for parts in whole for part in parts[:-1]}))
        self.indexes: list[tuple[Callable[[Parts], Parts], dict[Parts, list[int]]]] = [(tuple, {}), (_bare, {})]
        for spelled, index in self.indexes:
            for number, parts in enumerate(map(spelled, whole)):
                for start in range(len(parts)):
                    index.setdefault(parts[start:], []).append(number)

    def find(self, names: Sequence[str]) -> list[list[int]]:
        """The images for each name. All are read alike: as they are or bare, whichever finds more."""
        cells = list(map(_parts, names))
        while True:
            tries = [
                [index.get(spelled(parts), []) if parts else [] for parts in cells] for spelled, index in self.indexes
            ]
            found = max(tries, key=lambda numbers: len({number for each in numbers for number in each}))
            # The table may come from another machine: drop the folder that all names start with, and try again.
            starts = {parts[0] if len(parts) > 1 else "" for parts in cells if parts}
            if any(found) or len(starts) != 1 or "" in starts or (self.is_split and part_of(*starts)):
                return found
            cells = [parts[1:] for parts in cells]


def _parts(name: str) -> Parts:
    path = unicodedata.normalize("NFC", name).replace("\\", "/")
    return tuple(part for part in path.split("/") if part not in ("", ".", ".."))
