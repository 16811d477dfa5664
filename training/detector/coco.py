"""Reads a COCO data set, in a folder or a zip file, as photos with marks."""

import cmath
import io
import json
import math
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
from PIL import Image

from ffp.errors import FfpError
from host.images import from_pillow, to_grey
from training.detector.photos import Mark, Photo
from training.progress import progress_of

MAX_SIDE = 640  # a larger photo is reduced as it is read, since all are held in memory
_SMALLEST_SIDE = 10  # a smaller face is a smudge, however much it is enlarged

# The names of the eyes' keypoints, from the left of the picture. COCO's own go by the person's left and right.
_EYE_NAMES = (("eye_on_left", "eye_on_right"), ("right_eye", "left_eye"))

Entry = Path | zipfile.Path


def read_coco(path: Path, category: str | None = None, source: int = 0) -> list[Photo]:
    """Every photo of every COCO file under `path`. Without `category`, all annotations must be of one."""
    if not path.exists():
        raise FfpError(f"{path}: no such folder or file")
    if not (path.is_dir() or zipfile.is_zipfile(path)):
        raise FfpError(f"{path}: not a folder or a zip file; give the one that holds the pictures and their COCO file")
    files = dict(_files(path if path.is_dir() else zipfile.Path(path), PurePosixPath()))
    by_name = defaultdict(list)
    for place in files:
        by_name[place.name].append(place)

    photos = []
    for place, coco in _coco_files(path, files):
        try:
            marks = _Marks(coco, category)
            for image in progress_of(coco["images"], f"Reading {path.name}", "photos"):
                picture = _locate(image["file_name"], place.parent, by_name)
                photos.append(_photo(f"{path.name}/{picture}", files[picture], image, marks.of(image), source))
        except FfpError as error:
            raise FfpError(f"{path / place}: {error}") from None
        except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
            raise FfpError(f"{path / place}: not laid out as COCO ({type(error).__name__}: {error})") from None
    if not photos:
        raise FfpError(f"{path}: found no JSON file with COCO's `images` and `annotations`, or no image in it")
    return photos


def _files(folder: Any, place: PurePosixPath, above: frozenset[Path] = frozenset()) -> Iterator[tuple[Any, Entry]]:
    if isinstance(folder, Path):
        if folder.resolve() in above:  # a link back up
            return
        above |= {folder.resolve()}
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.startswith((".", "__MACOSX")):
            continue
        if entry.is_dir():
            yield from _files(entry, place / entry.name, above)
        else:
            yield place / entry.name, entry


def _coco_files(path: Path, files: Mapping[PurePosixPath, Entry]) -> Iterator[tuple[PurePosixPath, dict]]:
    for place, file in files.items():
        if place.suffix.lower() == ".json":
            try:
                content = json.loads(file.read_bytes())
            except (ValueError, zipfile.BadZipFile) as error:
                raise FfpError(f"{path / place}: not JSON ({error})") from None
            if isinstance(content, dict) and {"images", "annotations"} <= content.keys():
                yield place, content


def _locate(name: str, folder: PurePosixPath, by_name: Mapping[str, list[PurePosixPath]]) -> PurePosixPath:
    """The picture beside the COCO file or, as the tools that write COCO differ, the only one whose path ends so."""
    wanted = PurePosixPath(name.replace("\\", "/"))
    namesakes = by_name.get(wanted.name, [])
    if folder / wanted in namesakes:
        return folder / wanted
    found = [place for place in namesakes if place.parts[-len(wanted.parts) :] == wanted.parts] or namesakes
    if len(found) != 1:
        raise FfpError(f"the picture {name!r} " + (f"could be {found[0]} or {found[1]}" if found else "is missing"))
    return found[0]


def _photo(name: str, file: Entry, image: dict, marks: Sequence[Mark], source: int) -> Photo:
    try:
        grey = to_grey(from_pillow(Image.open(io.BytesIO(file.read_bytes()))))
    except (OSError, zipfile.BadZipFile, Image.DecompressionBombError) as error:
        raise FfpError(f"the picture {image['file_name']!r} cannot be read ({error})") from None
    height, width = grey.shape
    if (stated := (image.get("width") or width, image.get("height") or height)) != (width, height):
        raise FfpError(
            f"the picture {image['file_name']!r} is {width}x{height} when upright, "
            f"but its boxes were drawn on one of {stated[0]}x{stated[1]}"
        )
    if (scale := min(MAX_SIDE / max(grey.shape), 1)) < 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    scaled = (mark.moved(scale, 0, mirrored=False) for mark in marks)
    marks = [replace(mark, doubtful=True) if mark.side < _SMALLEST_SIDE else mark for mark in scaled]
    return Photo(name, grey, tuple(marks), source)


class _Marks:
    """One COCO file's annotations of the wanted category."""

    def __init__(self, coco: dict, category: str | None) -> None:
        categories = {entry["id"]: entry for entry in coco.get("categories", [])}
        used = {note["category_id"] for note in coco["annotations"]}
        names = {number: str(categories.get(number, {}).get("name", number)) for number in {*categories, *used}}
        wanted = used if category is None else {number for number, name in names.items() if name == category}
        listed = ", ".join(sorted(names[number] for number in used))
        if category is None and len(used) > 1:
            raise FfpError(f"it marks several categories; choose one with --category: {listed}")
        if used and not wanted:
            raise FfpError(f"it has no category {category!r}, only {listed}")
        self.keypoints = {number: categories.get(number, {}).get("keypoints", []) for number in wanted}
        self.notes = defaultdict(list)
        for note in coco["annotations"]:
            if note["category_id"] in wanted:
                self.notes[note["image_id"]].append(note)
        if strays := self.notes.keys() - {image["id"] for image in coco["images"]}:
            raise FfpError(f"an annotation is of the image {min(strays, key=str)!r}, which is not listed")

    def of(self, image: dict) -> list[Mark]:
        marks = [self._mark(note) for note in self.notes[image["id"]]]
        if len(marks) == 1 and "pan" in image:
            return [_with_head_pose(marks[0], abs(image["pan"]), abs(image.get("tilt", 0)))]
        return marks

    def _mark(self, note: dict) -> Mark:
        x, y, width, height = map(float, note["bbox"])
        if not (math.isfinite(x + y + width + height) and min(width, height) >= 0):
            raise FfpError(f"the box {note['bbox']} is not x, y, width and height")
        side = max(width, height, 1)
        mark = Mark(complex(x + width / 2, y + height / 2), side, (width / side, height / side))
        if note.get("iscrowd") or not width * height:
            return replace(mark, doubtful=True)
        eyes = self._eyes(note)
        return _with_eyes(mark, eyes, note.get("labelled_by") == "model") if eyes else mark

    def _eyes(self, note: dict) -> tuple[complex, complex] | None:
        names, values = self.keypoints[note["category_id"]], note.get("keypoints")
        for pair in _EYE_NAMES:
            if values and set(pair) <= set(names):
                left, right = (values[3 * names.index(name) :][:3] for name in pair)
                if left[2] and right[2] and left[:2] != right[:2] and math.isfinite(sum(left + right)):
                    return complex(*left[:2]), complex(*right[:2])
        return None


def _with_eyes(mark: Mark, eyes: tuple[complex, complex], model_labelled: bool) -> Mark:
    """The eyes give the tilt, unless they are too close to tell. They lie off the box's middle on a turned head."""
    line = (eyes[1] - eyes[0]) / mark.side
    frontality = min(max((abs(line) - 0.15) / 0.15, 0), 1)
    axis = cmath.rect(mark.side, cmath.phase(line) * frontality)
    off_middle = abs((((eyes[0] + eyes[1]) / 2 - mark.centre) / axis).real)  # about 0.05 at 15 degrees and 0.15 at 45
    facing = (1 + math.tanh((0.1 - off_middle) / 0.03)) / 2
    trust = min(mark.side / 50, 1) * (0.35 if model_labelled else 1)
    return replace(mark, axis=axis, eyes=eyes, eye_trust=trust, facing=facing)


def _with_head_pose(mark: Mark, pan: float, tilt: float) -> Mark:
    """Degrees to the side, and up or down. Straight up or down there is no face to see."""
    facing = 0.0 if max(pan, tilt) >= 45 else 1.0 if max(pan, tilt) <= 15 else math.nan
    return replace(mark, facing=facing, doubtful=mark.doubtful or tilt > 60)
