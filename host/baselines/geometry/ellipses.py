"""The ellipses of the lips and eyes, from where scans of their masks cross an edge."""

from dataclasses import dataclass

import numpy as np

from ffp.errors import FfpError
from host.baselines.geometry import segmentation
from host.pipelines.upright import EYES


@dataclass(frozen=True)
class Ellipse:
    """Two half ellipses that share the axis between the corners. In pixels."""

    x: float
    y: float
    a: float
    above: float
    below: float

    @classmethod
    def of(cls, mask: np.ndarray) -> "Ellipse":
        rows, columns = np.nonzero(mask)
        left, right = columns.min(), columns.max()
        y = (rows[columns == left].mean() + rows[columns == right].mean()) / 2 + 0.5
        return cls(*map(float, ((left + right + 1) / 2, y, (right + 1 - left) / 2, y - rows.min(), rows.max() + 1 - y)))


@dataclass(frozen=True, eq=False)
class Geometry:
    masks: list[np.ndarray]  # the lips, then each eye
    ellipses: list[Ellipse]

    @classmethod
    def of(cls, face: np.ndarray) -> "Geometry":
        masks = [segmentation.lips(face), *segmentation.eyes(face)]
        if not masks[0].any():
            raise FfpError("no lip colour found: the method needs a colour photo in white light, and misses some lips")
        if not all(mask.any() for mask in masks[1:]):
            raise FfpError("no dark region found at one of the eyes")
        return cls(masks, [Ellipse.of(mask) for mask in masks])

    @property
    def measures(self) -> dict[str, float]:
        """In eye spacings: the mouth's a, b1 (upper) and b2 (lower), and the mean eye's a and b."""
        mouth, left, right = self.ellipses
        height = (left.above + left.below + right.above + right.below) / 4
        pixels = {"a": mouth.a, "b1": mouth.above, "b2": mouth.below, "eye_a": (left.a + right.a) / 2, "b": height}
        return {name: value / EYES.spacing for name, value in pixels.items()}
