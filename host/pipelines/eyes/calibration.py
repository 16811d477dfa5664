"""A camera's cubic from eye spacing to distance, fitted to measurements, and its file."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.polynomial import Polynomial

from ffp.errors import FfpError
from ffp.files import read_with
from ffp.outputs import json_kind, write_result
from host.pipelines.eyes.distance import Size

FORMAT_VERSION = 1
CALIBRATION_KIND = json_kind("a calibration", "version", "coefficients", "spans", "shape")
MAX_FILE_BYTES = 1 << 16
MIN_DISTANCES = 4  # a cubic has four coefficients

_SHAPE_TOLERANCE = 0.02


def shape_of(size: Size) -> float:
    return max(size) / min(size)


def same_shape(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=_SHAPE_TOLERANCE)


@dataclass(frozen=True)
class Calibration:
    """Distance is a cubic in the span: how many eye spacings fit along the picture's longer side.

    A pinhole camera is a straight line in the span, so the higher terms only have to bend it. The span is the same
    at any resolution, and with the camera on its side.
    """

    coefficients: tuple[float, ...]  # of the span's powers 0 to 3, giving centimetres
    spans: tuple[float, float]  # the least and the most that were measured
    shape: float  # the pictures' longer side over their shorter

    def __post_init__(self) -> None:
        if len(self.coefficients) != 4 or not np.isfinite([*self.coefficients, *self.spans, self.shape]).all():
            raise FfpError("a calibration needs four finite coefficients")
        if len(self.spans) != 2 or not 0 < self.spans[0] < self.spans[1]:
            raise FfpError(f"a calibration's spans must be two rising, positive numbers, not {self.spans}")
        distances = Polynomial(self.coefficients)(np.linspace(*self.spans, 256))
        if distances[0] <= 0 or (np.diff(distances) <= 0).any():
            raise FfpError("the distance does not grow steadily as the eyes get closer: check or add measurements")

    @classmethod
    def fit(cls, spans: np.ndarray, distances_cm: np.ndarray, shape: float) -> "Calibration":
        """Least squares on the relative error, since a far face is measured less exactly."""
        if (count := min(len(set(spans)), len(set(distances_cm)))) < MIN_DISTANCES:
            raise FfpError(f"a cubic needs at least {MIN_DISTANCES} different distances and spacings, not {count}")
        cubic = Polynomial.fit(spans, distances_cm, 3, w=1 / distances_cm).convert().coef.astype(float).tolist()
        return cls((*cubic, *[0.0] * (4 - len(cubic))), (float(spans.min()), float(spans.max())), shape)

    def distance_cm(self, spacing: float, size: Size) -> float:
        if not same_shape(shape_of(size), self.shape):
            raise FfpError(
                f"the picture is {size[0]}x{size[1]}, but the calibration is for pictures of {self.shape:.2f} to 1: "
                "it was cropped, or comes from another camera"
            )
        # A cubic runs wild outside its data, so from there on the camera counts as a pinhole.
        span = max(size) / spacing
        measured = min(max(span, self.spans[0]), self.spans[1])
        return float(Polynomial(self.coefficients)(measured)) * span / measured


def save_calibration(calibration: Calibration, path: Path) -> None:
    write_result(
        path, CALIBRATION_KIND, json.dumps({"version": FORMAT_VERSION, **asdict(calibration)}, indent=2) + "\n"
    )


def load_calibration(path: str | Path) -> Calibration:
    return read_with(_decode, Path(path), max_bytes=MAX_FILE_BYTES, missing="no such file; `ffp calibrate` makes one")


def _decode(content: bytes) -> Calibration:
    if len(content) > MAX_FILE_BYTES:
        raise FfpError(f"not a calibration file, which holds at most {MAX_FILE_BYTES >> 10} KiB")
    try:
        entry = json.loads(content)
        if entry["version"] != FORMAT_VERSION:
            raise FfpError(f"it has format version {entry['version']!r}, and this release reads {FORMAT_VERSION}")
        coefficients, (least, most) = tuple(map(float, entry["coefficients"])), map(float, entry["spans"])
        return Calibration(coefficients, (least, most), float(entry["shape"]))
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise FfpError("not a calibration file, or a damaged one; `ffp calibrate` makes one") from None
