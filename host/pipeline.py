"""The stages from a grey frame to its faces, written once for every device."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ffp.crop import Box
from ffp.errors import require_range
from ffp.haar.cascade import Cascade
from ffp.haar.levels import hit_boxes, pyramid_levels, require_factor
from ffp.model_file import CLASSES, Model
from host.cutouts import crop_batches
from host.device import Device, Frame
from host.eyes.distance import Rangefinder
from host.eyes.locator import EyeLocator
from host.eyes.template import EyeTemplate
from host.grouping import PixelBox, group_boxes, smallest_face
from host.heads import ACTION_UNITS, EYES, eyes_of_head
from host.results import Analysis, Face


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """Haar scan, grouping, crop and network, then the Gabor bank and the eye match."""

    model: Model
    template: EyeTemplate
    rangefinder: Rangefinder
    cascade: Cascade
    scale_factor: float
    min_neighbors: int
    min_size: int | None

    def __post_init__(self) -> None:
        require_factor(self.scale_factor)
        require_range("the minimum of neighbours", self.min_neighbors, 0, 1 << 20)

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.model.class_names

    def run(self, device: Device, frame: Frame, analysis: Analysis, *, cropped: bool) -> None:
        size = frame.grey.shape[1], frame.grey.shape[0]
        regions: Sequence[Box]
        if cropped:
            regions = boxes = [(0, 0, *size)]
        else:
            boxes = self._detect(device, frame, analysis)
            preprocessing = self.model.classifier.preprocessing
            regions = [preprocessing.region_of(box) if preprocessing else box for box in boxes]
        scores = self._classify(device, frame, regions, analysis)
        heads, locator = self.model.classifier.heads, EyeLocator(self.template, frame, device, analysis)
        for row, (box, region) in enumerate(zip(boxes, regions, strict=True)):
            eyes = locator.in_box(box, eyes_of_head(scores[EYES.name][row], region) if EYES in heads else None)
            if self.rangefinder.wants_face(eyes, size):
                named = {
                    head.name: dict(zip(head.labels, scores[head.name][row].tolist(), strict=True)) for head in heads
                }
                face = Face.of(box, named[CLASSES], named.get(ACTION_UNITS))
                face.place(eyes, self.rangefinder, size)
                analysis.faces.append(face)

    def _detect(self, device: Device, frame: Frame, analysis: Analysis) -> list[PixelBox]:
        height, width = frame.grey.shape
        min_size = smallest_face(self.min_size, width, height)
        levels = pyramid_levels(width, height, self.cascade.window, self.scale_factor, min_size)
        hits = analysis.record("detect", device.detect(frame, self.cascade, levels))
        return group_boxes(hit_boxes(hits, levels, self.cascade.window), self.min_neighbors, width, height)

    def _classify(
        self, device: Device, frame: Frame, regions: Sequence[Box], analysis: Analysis
    ) -> dict[str, np.ndarray]:
        """Each head's scores, a row for each region."""
        network = self.model.classifier
        height, width, _ = network.input_shape
        outputs = [
            analysis.record("classify", device.classify(part, network, crops))
            for part, crops in crop_batches(frame, regions, width, height)
        ]
        return network.scores(np.concatenate(outputs))
