"""The stages from a grey frame to its faces, written once for every device."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ffp.crop import Box
from ffp.errors import require_range
from ffp.haar.cascade import Cascade
from ffp.haar.levels import Level, hit_boxes, pyramid_levels, require_factor
from ffp.heads import ACTION_UNITS, EYES
from ffp.model_file import CLASSES, Model
from host.devices.device import Device, Frame
from host.pipelines.cutouts import crop_batches
from host.pipelines.eyes.distance import Rangefinder, Size
from host.pipelines.eyes.geometry import Eyes, eyes_of_head
from host.pipelines.eyes.locator import EyeLocator
from host.pipelines.eyes.template import EyeTemplate
from host.pipelines.grouping import PixelBox, group_boxes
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

    def run(
        self,
        device: Device,
        frame: Frame,
        analysis: Analysis,
        *,
        cropped: bool,
        given: Sequence[PixelBox] | None = None,
    ) -> None:
        """Nothing is detected if the frame is one `cropped` face, or if the boxes are `given`."""
        size = frame.grey.shape[1], frame.grey.shape[0]
        regions: Sequence[Box]
        if cropped:
            regions = boxes = [(0, 0, *size)]
        elif given is not None:
            boxes, regions = list(given), self.regions(given)
        else:
            levels = self.levels(size)
            boxes = self.boxes(analysis.record("detect", device.detect(frame, self.cascade, levels)), levels, size)
            regions = self.regions(boxes)
        outputs = self.classify(device, frame, regions, analysis)
        locator = EyeLocator(self.template, frame, device, analysis)
        analysis.faces += self.faces(boxes, regions, outputs, size, locator.in_box)

    def classify(self, device: Device, frame: Frame, regions: Sequence[Box], analysis: Analysis) -> np.ndarray:
        """The network's outputs for each region."""
        network = self.model.classifier
        height, width, _ = network.input_shape
        batches = crop_batches(frame, regions, width, height)
        return np.concatenate(
            [analysis.record("classify", device.classify(part, network, crops)) for part, crops in batches]
        )

    def levels(self, size: Size) -> Sequence[Level]:
        return pyramid_levels(*size, self.cascade.window, self.scale_factor, self.min_size or 0)

    def boxes(self, hits: np.ndarray, levels: Sequence[Level], size: Size) -> list[PixelBox]:
        return group_boxes(hit_boxes(hits, levels, self.cascade.window), self.min_neighbors, *size)

    def regions(self, boxes: Sequence[PixelBox]) -> list[Box]:
        """What the network sees of each box."""
        preprocessing = self.model.classifier.preprocessing
        return [preprocessing.region_of(box) if preprocessing else box for box in boxes]

    def faces(
        self,
        boxes: Sequence[PixelBox],
        regions: Sequence[Box],
        outputs: np.ndarray,
        size: Size,
        find_eyes: Callable[[Box, Eyes | None], Eyes | None],
    ) -> Iterator[Face]:
        """Those that are in range. `find_eyes` gets each box, with the network's estimate if it makes one."""
        heads, scores = self.model.classifier.heads, self.model.classifier.scores(outputs)
        for row, (box, region) in enumerate(zip(boxes, regions, strict=True)):
            eyes = find_eyes(box, eyes_of_head(scores[EYES.name][row], region) if EYES in heads else None)
            if self.rangefinder.wants_face(eyes, size):
                named = {
                    head.name: dict(zip(head.labels, scores[head.name][row].tolist(), strict=True)) for head in heads
                }
                face = Face.of(box, named[CLASSES], named.get(ACTION_UNITS))
                face.place(eyes, self.rangefinder, size)
                yield face
