"""The detection benchmark's pictures, as 320x240 grey frames, and the changes that make them harder."""

import cmath
import json
import math
import zipfile
from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np

from bench.data import FRAME_SIZE, data_folder
from bench.marks import Mark, caltech_marks
from host.images import read_image, to_grey
from host.pipelines.eyes.geometry import Eyes

Picture = tuple[np.ndarray, list[Mark]]

_BORDER = 128


def framed(grey: np.ndarray) -> tuple[np.ndarray, float, complex]:
    """Reduced, if need be, to fit the frame and centred in it; with the scale and shift that a point undergoes."""
    scale = min(FRAME_SIZE[0] / grey.shape[1], FRAME_SIZE[1] / grey.shape[0], 1)
    width, height = (round(side * scale) for side in grey.shape[::-1])
    left, top = (FRAME_SIZE[0] - width) // 2, (FRAME_SIZE[1] - height) // 2
    frame = np.full(FRAME_SIZE[::-1], _BORDER, np.uint8)
    frame[top : top + height, left : left + width] = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    return frame, scale, complex(left, top)


def _moved(marks: Iterable[Mark], turn: complex, shift: complex) -> list[Mark]:
    move: Callable[[complex], complex] = lambda point: point * turn + shift  # noqa: E731
    return [
        Mark(Eyes(move(mark.eyes.left), move(mark.eyes.right)), move(mark.nose), move(mark.mouth)) for mark in marks
    ]


def caltech_frames() -> list[Picture]:
    frames = []
    for path, marks in sorted(caltech_marks().items()):
        frame, scale, shift = framed(to_grey(read_image(path)))
        frames.append((frame, _moved(marks, scale, shift)))
    return frames


def coco_photos(name: str) -> Iterator[tuple[np.ndarray, dict, list[float]]]:
    """Each picture of a set, its entry, and its first box."""
    with zipfile.ZipFile(data_folder("detection") / f"{name}.zip") as archive:
        coco = json.loads(archive.read(f"{name}/annotations.json"))
        boxes = {note["image_id"]: note["bbox"] for note in reversed(coco["annotations"])}
        for image in coco["images"]:
            content = np.frombuffer(archive.read(f"{name}/{image['file_name']}"), np.uint8)
            yield cv2.imdecode(content, cv2.IMREAD_GRAYSCALE), image, boxes.get(image["id"], [])


def coco_frames(name: str) -> Iterator[tuple[np.ndarray, dict, list[float]]]:
    """The same for a set whose pictures fit the frame, each in its frame. The box stays in its own pixels."""
    return ((framed(grey)[0], image, box) for grey, image, box in coco_photos(name))


def tilted(pictures: Iterable[Picture], degrees: float) -> Iterator[Picture]:
    """Turned about the middle, left and right in turn. A face that leaves the frame still counts."""
    middle = complex(*FRAME_SIZE) / 2
    for number, (grey, marks) in enumerate(pictures):
        turn = cmath.rect(1, math.radians(degrees) * (-1) ** number)
        shift = middle * (1 - turn)
        corner = shift + (turn - 1) * (0.5 + 0.5j)  # OpenCV counts from the first pixel's middle
        matrix = np.array([[turn.real, -turn.imag, corner.real], [turn.imag, turn.real, corner.imag]])
        yield cv2.warpAffine(grey, matrix, FRAME_SIZE, borderValue=_BORDER), _moved(marks, turn, shift)


def dimmed(pictures: Iterable[Picture]) -> Iterator[Picture]:
    rng = np.random.default_rng(0)
    for grey, marks in pictures:
        yield np.rint(grey * 0.15 + rng.normal(0, 2, grey.shape)).clip(0, 255).astype(np.uint8), marks


def covered(pictures: Iterable[Picture]) -> Iterator[Picture]:
    rng = np.random.default_rng(0)
    for grey, marks in pictures:
        grey = grey.copy()
        for mark in marks:
            size = (1.8 * mark.eyes.spacing, 1.1 * mark.eyes.spacing)
            outline = ((mark.mouth.real, mark.mouth.imag), size, math.degrees(mark.eyes.roll))
            cv2.ellipse(grey, outline, int(rng.integers(256)), cv2.FILLED)
        yield grey, marks
