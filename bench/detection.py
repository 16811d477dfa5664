"""How many faces each detector finds: `python -m bench.detection [DETECTOR...]`, beside Haar and YuNet.

docs/detector.md defines the scores.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from bench.data import FRAME_SIZE, data_folder
from bench.detection_sets import Picture, caltech_frames, coco_frames, covered, dimmed, tilted
from bench.yunet import yunet
from hdl.standalone.markdown import table as markdown_table
from host import Analyzer
from host.images import read_image, to_grey
from host.results import Face

Finder = Callable[[np.ndarray], Sequence[Face]]

_LEAST_EYE_SPACING = 10


def recall(find: Finder, pictures: Iterable[Picture]) -> tuple[float, int]:
    """The share of the marked faces that are found, and the number of boxes that are on no marked face."""
    found, unmatched = [], 0
    for grey, marks in pictures:
        faces = find(grey)
        found += [bool(mark.found_in(faces)) for mark in marks if mark.eyes.spacing >= _LEAST_EYE_SPACING]
        unmatched += sum(not any(mark.found_in([face]) for mark in marks) for face in faces)
    return float(np.mean(found)), unmatched


def _holding(faces: Sequence[Face], point: complex, widths: tuple[float, float]) -> Face | None:
    for face in faces:
        x, y, width, height = face.box
        if 0 <= point.real - x <= width and 0 <= point.imag - y <= height and widths[0] <= width <= widths[1]:
            return face
    return None


def turned_heads(find: Finder) -> tuple[float, float | None]:
    """The share of turned faces found, and that of heads with a level gaze whose `facing` is right."""
    found, right, answers = [], [], False
    for grey, image, (x, y, width, height) in coco_frames("pointing04_test"):
        pan, tilt = abs(image["pan"]), abs(image["tilt"])
        if tilt > 30:
            continue
        face = _holding(find(grey), complex(x + width / 2, y + height / 2), (0, 2.5 * width))
        if pan <= 60:
            found.append(bool(face))
        if tilt <= 15 and pan != 30:
            right.append(bool(face) and face.get("facing") == (pan <= 15))  # a missed face counts as wrong
            answers |= bool(face) and face.get("facing") is not None
    return float(np.mean(found)), float(np.mean(right)) if answers else None


def groups(find: Finder) -> dict[str, float]:
    found = defaultdict(list)
    for grey, image, _ in coco_frames("fairface_val"):
        found[image["race"]].append(bool(_holding(find(grey), complex(*FRAME_SIZE) / 2, (32, 120))))
    return {race: float(np.mean(hits)) for race, hits in sorted(found.items())}


def empty_scenes(find: Finder) -> int:
    paths = sorted(path for path in data_folder("nonface_scenes").rglob("*") if path.suffix.lower() == ".jpg")
    frames = (cv2.resize(to_grey(read_image(path)), FRAME_SIZE, interpolation=cv2.INTER_AREA) for path in paths)
    return sum(len(find(frame)) for frame in frames)


def scores(find: Finder, frames: Sequence[Picture]) -> Iterator[tuple[str, str]]:
    share, unmatched = recall(find, frames)
    yield "Upright (unmatched boxes)", f"{share:.1%} ({unmatched})"
    changes = {"Tilt 30": partial(tilted, degrees=30), "Tilt 45": partial(tilted, degrees=45)}
    for name, change in {**changes, "Dim": dimmed, "Covered": covered}.items():
        yield name, f"{recall(find, change(frames))[0]:.1%}"
    share, facing = turned_heads(find)
    yield "Turned", f"{share:.1%}"
    yield "`facing` is right", "" if facing is None else f"{facing:.1%}"
    for race, share in groups(find).items():
        yield f"FairFace: {race.replace('_', ' or ')}", f"{share:.1%}"
    yield "Boxes in the empty scenes", str(empty_scenes(find))


def table(detectors: Sequence[str] = ("haar", "yunet", "neural")) -> str:
    frames = caltech_frames()
    finders = {name: yunet() if name == "yunet" else Analyzer(detector=name).analyze for name in detectors}
    columns = [dict(scores(find, frames)) for find in finders.values()]
    return markdown_table(["", *finders], [[row, *(column[row] for column in columns)] for row in columns[0]])


if __name__ == "__main__":
    print(table(sys.argv[1:]) if sys.argv[1:] else table())
