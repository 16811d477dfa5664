"""The stages from a grey frame to its faces, written once for every device."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ffp.crop import Box
from ffp.errors import FfpError, require_range
from ffp.haar.cascade import Cascade
from ffp.haar.levels import MIN_FACTOR, hit_boxes, pyramid_levels
from ffp.model_file import CLASSES, Model
from host.cutouts import crop_batches
from host.device import Device, Frame
from host.grouping import PixelBox, group_boxes
from host.results import Analysis, Face

# In a photo of more pixels than this, faces under a fiftieth of the shorter side are skipped unless asked for.
_LARGE_PHOTO_PIXELS = 2_000_000
_SMALLEST_SHARE = 50


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """Haar scan, grouping, crop and network."""

    model: Model
    cascade: Cascade
    scale_factor: float
    min_neighbors: int
    min_size: int | None

    def __post_init__(self) -> None:
        if not MIN_FACTOR <= self.scale_factor < float("inf"):
            raise FfpError(f"the scale factor must be at least {MIN_FACTOR}, not {self.scale_factor}")
        require_range("the minimum of neighbours", self.min_neighbors, 0, 1 << 20)
        if self.min_size is not None:
            require_range("the minimum size", self.min_size, 0, 1 << 20)

    def run(self, device: Device, frame: Frame, *, cropped: bool) -> Analysis:
        analysis = Analysis()
        regions: Sequence[Box]
        if cropped:
            regions = boxes = [(0, 0, frame.grey.shape[1], frame.grey.shape[0])]
        else:
            boxes = self._detect(device, frame, analysis)
            preprocessing = self.model.classifier.preprocessing
            regions = [preprocessing.region_of(box) if preprocessing else box for box in boxes]
        heads = self._classify(device, frame, regions, analysis)
        for box, scores in zip(boxes, heads[CLASSES].tolist(), strict=True):
            analysis.faces.append(Face.of(box, dict(zip(self.model.class_names, scores, strict=True))))
        return analysis

    def _detect(self, device: Device, frame: Frame, analysis: Analysis) -> list[PixelBox]:
        height, width = frame.grey.shape
        min_size = self.min_size
        if min_size is None:
            min_size = min(width, height) // _SMALLEST_SHARE if width * height > _LARGE_PHOTO_PIXELS else 0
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
