"""Finds faces with the neural detector, in a picture of any size."""

import cmath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import cv2

from ffp.crop import Box, Crop, Preprocessing
from ffp.detector import Detection, Detector
from ffp.detector.portrait import PORTRAIT_SHARE, portrait_crop
from ffp.detector.square import in_pixels
from ffp.errors import FfpError
from ffp.network import Network
from host.devices.device import Device, Frame
from host.pipelines.eyes.distance import Size
from host.pipelines.eyes.geometry import Eyes, box_about
from host.pipelines.finding.found import Found
from host.pipelines.finding.pyramid import Tile, tiles
from host.pipelines.grouping import PixelBox, largest_first
from host.results import Analysis

DEFAULT_MIN_SIZE = 17  # of a box's longer side: a face 16 pixels wide passes, even if its box is a little small

_CROPPED_SIDE, _CROPPED_MARGIN = 64, 16  # a cropped face is judged at this size, with this much added round it
_LEAST_CROPPED_SHARE = 0.35  # of the picture's side, that the face must have
_DOUBTFUL = 0.001  # the confidence below which a cropped picture's is just 0
_BUCKET = 128  # pixels


@dataclass(frozen=True, kw_only=True)
class NeuralFace(Found):
    """Its crop is placed in integers, in the frame where it was found, as gateware would place it."""

    detection: Detection
    frame: Frame

    def cut(self, picture: Frame, network: Network) -> tuple[Frame, Crop]:
        if not self.has_eyes:  # nor has it a tilt
            return super().cut(picture, network)
        height, width, _ = network.input_shape
        return self.frame, portrait_crop(self.detection, network.preprocessing or Preprocessing(), width, height)


@dataclass(frozen=True, kw_only=True)
class NeuralFinder:
    detector: Detector
    threshold: int
    min_size: int

    @classmethod
    def of(cls, detector: Detector, min_confidence: float | None = None, min_size: int | None = None) -> "NeuralFinder":
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise FfpError(f"the minimum confidence must be from 0 to 1, not {min_confidence}")
        threshold = detector.threshold if min_confidence is None else detector.least_score(min_confidence)
        return cls(detector=detector, threshold=threshold, min_size=DEFAULT_MIN_SIZE if min_size is None else min_size)

    def find(self, device: Device, frame: Frame, analysis: Analysis) -> list[Found]:
        def search(tile: Tile) -> list[Detection]:
            return analysis.record("detect", device.find_faces(tile.frame, self.detector, self.threshold))

        return self.faces(((tile, search(tile)) for tile in tiles(frame, self.min_size)), frame.size)

    def faces(self, searched: Iterable[tuple[Tile, list[Detection]]], size: Size) -> list[Found]:
        """From what was found in each tile of a picture of `size`."""
        faces = [
            self._face(detection, tile, size)
            for tile, detections in searched
            for detection in detections
            if tile.answers_for(detection.centre_in_pixels, detection.side_in_pixels)
            and detection.side_in_pixels * tile.scale >= self.min_size
        ]
        return sorted(_distinct(faces), key=lambda face: largest_first(face.box))

    def judge(self, device: Device, frame: Frame, analysis: Analysis) -> Found:
        """The confidence is that of the best face that fills the middle of the picture."""
        scale = _CROPPED_SIDE / max(frame.size)
        width, height = (max(round(side * scale), 1) for side in frame.size)
        left, top = ((_CROPPED_SIDE - side) // 2 + _CROPPED_MARGIN for side in (width, height))
        side = _CROPPED_SIDE + 2 * _CROPPED_MARGIN
        small = cv2.resize(frame.grey, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        padded = cv2.copyMakeBorder(small, top, side - top - height, left, side - left - width, cv2.BORDER_REPLICATE)
        detections = analysis.record("detect", device.find_faces(Frame(padded), self.detector, self._doubtful_score))
        central = [
            face
            for face in detections
            if abs(face.centre_in_pixels - complex(side, side) / 2) < face.side_in_pixels / 2
            and face.side_in_pixels >= _LEAST_CROPPED_SHARE * _CROPPED_SIDE
        ]
        found = Found(box=(0, 0, *frame.size), whole=True, confidence=0.0, has_eyes=False)
        if best := max(central, key=lambda face: face.score, default=None):
            found = replace(found, confidence=self.detector.confidence(best.score))
            if best.score >= self.threshold and self.detector.finds_eyes:
                eyes = Eyes(*((in_pixels(eye) - complex(left, top)) / scale for eye in best.eyes))
                found = replace(found, has_eyes=True, facing=best.facing, eyes=eyes)
        return found

    @cached_property
    def _doubtful_score(self) -> int:
        return min(self.detector.least_score(_DOUBTFUL), self.threshold)

    def _face(self, detection: Detection, tile: Tile, size: Size) -> NeuralFace:
        centre = tile.to_picture(detection.centre_in_pixels)
        extent, axis = (in_pixels(point) * tile.scale for point in (detection.size, detection.square.axis))
        box, side = box_about(centre, extent.real, extent.imag), abs(axis) * PORTRAIT_SHARE
        face = NeuralFace(
            box=_clipped(box, size),
            square=box,
            any_shape=not self.detector.finds_eyes,
            confidence=self.detector.confidence(detection.score),
            has_eyes=self.detector.finds_eyes,
            detection=detection,
            frame=tile.frame,
        )
        if not self.detector.finds_eyes:
            return face
        eyes = Eyes(*(tile.to_picture(in_pixels(eye)) for eye in detection.eyes))
        square = box_about(centre, side, side)
        return replace(face, square=square, roll=cmath.phase(axis), facing=detection.facing, eyes=eyes)


def _clipped(box: Box, size: Size) -> PixelBox:
    """In whole pixels, of which at least one is inside the picture."""
    left, top = (min(max(round(box[axis]), 0), size[axis] - 1) for axis in (0, 1))
    right, bottom = (min(round(box[axis] + box[axis + 2]), size[axis]) for axis in (0, 1))
    return left, top, max(right - left, 1), max(bottom - top, 1)


def _distinct(faces: Iterable[NeuralFace]) -> Iterator[NeuralFace]:
    """Two tiles may find one face. The surer stays, and another goes if either box holds the other's centre."""
    kept: dict[tuple[int, ...], list[PixelBox]] = defaultdict(list)  # by the buckets that they cover, for large crowds
    for face in sorted(faces, key=lambda face: -face.detection.score):
        x, y, width, height = face.box
        spans = (
            range(start // _BUCKET, (start + length) // _BUCKET + 1) for start, length in ((x, width), (y, height))
        )
        buckets = [kept[place] for place in product(*spans)]
        if not any(_holds_centre(box, face.box) or _holds_centre(face.box, box) for near in buckets for box in near):
            for near in buckets:
                near.append(face.box)
            yield face


def _holds_centre(box: PixelBox, other: PixelBox) -> bool:
    return all(0 < other[axis] + other[axis + 2] / 2 - box[axis] < box[axis + 2] for axis in (0, 1))
