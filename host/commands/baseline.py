"""What `ffp geometry` and `ffp mouth` share."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from ffp.errors import FfpError
from host.analyzer import Analyzer
from host.images import read_image
from host.pipelines.upright import upright_face

T = TypeVar("T")


def measure_photo(
    analyzer: Analyzer, path: str | Path, measure: Callable[[np.ndarray], T], cropped: bool = False
) -> tuple[np.ndarray, T]:
    """The photo's largest face, upright, and what `measure` makes of it."""
    pixels = read_image(path)
    try:
        face = upright_face(pixels, analyzer.analyze(pixels, cropped=cropped))
        return face, measure(face)
    except FfpError as error:
        raise FfpError(f"{path}: {error}") from None
