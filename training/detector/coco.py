"""Reads a COCO data set, in a folder or a zip file, as photos with marks."""

import cmath
import json
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2

from ffp.errors import FfpError
from host.images import read_image, to_grey
from training.detector.collection import Collection, Place, part_named_by
from training.detector.photos import Mark, Photo
from training.progress import progress_of

MAX_SIDE = 640  # a larger photo is reduced as it is read, since all are held in memory
MODEL_EYE_TRUST = 0.35  # of eyes that a model has marked, beside 1 for those that people have
_SMALLEST_SIDE = 10  # a smaller face is a smudge, however much it is enlarged

# The names of the eyes' keypoints, from the left of the picture. COCO's own go by the person's left and right.
_EYE_NAMES = (("eye_on_left", "eye_on_right"), ("right_eye", "left_eye"))

log = logging.getLogger(__name__)


@dataclass
class _Listing:
    """All that is said of one picture. It may be listed twice, each time with only some of its boxes."""

    picture: Place
    sizes: set[tuple[int, int]] = field(default_factory=set)
    marks: dict[tuple, Mark] = field(default_factory=dict)  # by their boxes

    def add(self, image: dict, marks: Iterable[Mark]) -> None:
        if image.get("width") and image.get("height"):
            self.sizes.add((round(float(image["width"])), round(float(image["height"]))))
        for mark in marks:
            box = mark.centre, round(mark.side, 3), mark.shape
            if box not in self.marks or mark.eyes:
                self.marks[box] = mark


def read_coco(path: Path, category: str | None = None, source: int = 0) -> list[Photo]:
    """Each photo of the COCO files under `path`, once. Without `category`, all annotations must be of one."""
    with Collection(path) as files:
        cocos = dict(_coco_files(path, files))
        used = {place: cocos[place] for place in _without_tests(path, cocos)}
        category = _chosen_category(path, used, category)
        listings: dict[Path | Place, _Listing] = {}
        for place, coco in used.items():
            with _reading(path / place):
                marks = _Marks(coco, category)
                for image, picture in _pictures(files, place, coco, cocos):
                    listings.setdefault(files.identity(picture), _Listing(picture)).add(image, marks.of(image))
        if not listings:
            raise FfpError(f"{path}: found no JSON file with COCO's `images` and `annotations`, or no image in it")
        listed = progress_of(listings.values(), f"Reading {path.name}", "photos")
        return [_photo(path, files, listing, source) for listing in listed]


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except FfpError as error:
        raise FfpError(f"{file}: {error}") from None
    except (KeyError, TypeError, ValueError, IndexError, AttributeError, OverflowError) as error:
        raise FfpError(f"{file}: not laid out as COCO ({type(error).__name__}: {error})") from None


def _coco_files(path: Path, files: Collection) -> Iterator[tuple[Place, dict]]:
    """COCO's own download has a file of captions too, which marks no object."""
    for place in files.places:
        if place.suffix.lower() == ".json":
            with _reading(path / place):
                try:
                    content = json.loads(files.read(place))
                except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
                    raise FfpError(f"not JSON ({error})") from None
                is_coco = isinstance(content, dict) and {"images", "annotations"} <= content.keys()
                if is_coco and not any("caption" in note and "bbox" not in note for note in content["annotations"]):
                    yield place, content


def _without_tests(path: Path, places: Iterable[Place]) -> list[Place]:
    """An export's test part must stay unseen, or a score on it would flatter. Named alone, it is what was asked for."""
    is_test = {place: (part_named_by(place) or "").endswith("test") for place in places}
    if all(is_test.values()):
        return list(is_test)
    for place in filter(is_test.__getitem__, is_test):
        log.info("%s is a test part, so it is left out", path / place)
    return [place for place in is_test if not is_test[place]]


def _chosen_category(path: Path, cocos: Mapping[Place, dict], category: str | None) -> str | None:
    """By name, since each file numbers the categories in its own way. None if nothing is marked."""
    used, known = set(), set()
    for place, coco in cocos.items():
        with _reading(path / place):
            names = _category_names(coco)
            known |= set(names.values())
            used |= {names[str(note["category_id"])] for note in coco["annotations"]}
    listed = ", ".join(sorted(used))
    if category is None and len(used) > 1:
        raise FfpError(f"{path}: it marks several categories; choose one with --category: {listed}")
    if category is not None and used and category not in known:
        raise FfpError(f"{path}: it has no category {category!r}, only {listed}")
    return min(used, default=None) if category is None else category


def _category_names(coco: dict) -> dict[str, str]:
    """Ids are compared as text, since some tools write 1 in one place and "1" in another."""
    unnamed = {str(note["category_id"]): str(note["category_id"]) for note in coco["annotations"]}
    return unnamed | {str(entry["id"]): str(entry.get("name", entry["id"])) for entry in coco.get("categories", [])}


def _pictures(files: Collection, place: Place, coco: dict, others: Iterable[Place]) -> Iterator[tuple[dict, Place]]:
    """Each entry with its picture. Boxes that could belong to another picture are refused."""
    by_id: dict[str, Place] = {}
    by_picture: dict[Place, str] = {}
    for image in coco["images"]:
        name = image["file_name"]
        picture = files.locate(name, place, others)
        if (earlier := by_id.setdefault(str(image["id"]), picture)) != picture:
            raise FfpError(f"the pictures {earlier} and {picture} have the same id, {image['id']!r}")
        if (other := by_picture.setdefault(picture, name)) != name:
            raise FfpError(f"one of the pictures {other!r} and {name!r} is missing: there is only {picture}")
        yield image, picture


def _photo(path: Path, files: Collection, listing: _Listing, source: int) -> Photo:
    with _reading(path / listing.picture):
        grey = to_grey(read_image(files.read(listing.picture)))
        height, width = grey.shape
        if stated := min(listing.sizes - {(width, height)}, default=None):
            raise FfpError(
                f"the picture is {width}x{height} when upright, "
                f"but its boxes were drawn on one of {stated[0]}x{stated[1]}"
            )
    if (scale := min(MAX_SIDE / max(grey.shape), 1)) < 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    scaled = (mark.moved(scale, 0, mirrored=False) for mark in listing.marks.values())
    marks = [replace(mark, doubtful=True) if mark.side < _SMALLEST_SIDE else mark for mark in scaled]
    return Photo(f"{path.name}/{listing.picture}", grey, tuple(marks), source)


class _Marks:
    """One COCO file's annotations of the wanted category."""

    def __init__(self, coco: dict, category: str | None) -> None:
        names = _category_names(coco)
        self.keypoints = {str(entry["id"]): entry.get("keypoints") for entry in coco.get("categories", [])}
        self.notes = defaultdict(list)
        for note in coco["annotations"]:
            if names[str(note["category_id"])] == category:
                self.notes[str(note["image_id"])].append(note)
        if strays := self.notes.keys() - {str(image["id"]) for image in coco["images"]}:
            raise FfpError(f"an annotation is of the image {min(strays)}, which is not listed")

    def of(self, image: dict) -> list[Mark]:
        marks = [self._mark(note) for note in self.notes[str(image["id"])]]
        certain = [mark for mark in marks if not mark.doubtful]
        if certain and image.get("smile") is not None:
            largest = max(certain, key=lambda mark: mark.side)
            marks[marks.index(largest)] = replace(largest, smile=float(bool(int(image["smile"]))))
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
        names, values = self.keypoints.get(str(note["category_id"])) or [], note.get("keypoints")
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
    trust = min(mark.side / 50, 1) * (MODEL_EYE_TRUST if model_labelled else 1)
    return replace(mark, axis=axis, eyes=eyes, eye_trust=trust, facing=facing)


def _with_head_pose(mark: Mark, pan: float, tilt: float) -> Mark:
    """Degrees to the side, and up or down. Straight up or down there is no face to see."""
    facing = 0.0 if max(pan, tilt) >= 45 else 1.0 if max(pan, tilt) <= 15 else math.nan
    return replace(mark, facing=facing, doubtful=mark.doubtful or tilt > 60)
