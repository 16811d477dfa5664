"""Finds faces with an OpenCV cascade."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ffp.errors import require_range
from ffp.haar.cascade import Cascade
from ffp.haar.levels import Level, hit_boxes, pyramid_levels, require_factor
from host.devices.device import Device, Frame
from host.pipelines.eyes.distance import Size
from host.pipelines.finding.found import Found
from host.pipelines.grouping import group_boxes
from host.results import Analysis


@dataclass(frozen=True, kw_only=True)
class HaarFinder:
    cascade: Cascade
    scale_factor: float = 1.2
    min_neighbors: int = 3
    min_size: int | None = None

    def __post_init__(self) -> None:
        require_factor(self.scale_factor)
        require_range("the minimum of neighbours", self.min_neighbors, 0, 1 << 20)

    def find(self, device: Device, frame: Frame, analysis: Analysis) -> list[Found]:
        levels = self.levels(frame.size)
        return self.faces(analysis.record("detect", device.detect(frame, self.cascade, levels)), levels, frame.size)

    def judge(self, device: Device, frame: Frame, analysis: Analysis) -> Found:
        """A cascade has no confidence to give."""
        return Found(box=(0, 0, *frame.size), whole=True)

    def levels(self, size: Size) -> Sequence[Level]:
        return pyramid_levels(*size, self.cascade.window, self.scale_factor, self.min_size or 0)

    def faces(self, hits: np.ndarray, levels: Sequence[Level], size: Size) -> list[Found]:
        boxes = group_boxes(hit_boxes(hits, levels, self.cascade.window), self.min_neighbors, *size)
        return [Found(box=box) for box in boxes]
