"""One frame of a camera or a video, with what was found in it."""

from dataclasses import dataclass

import numpy as np

from host.results import Analysis, Face


@dataclass(frozen=True)
class Sighting:
    number: int  # counts every frame of the source, so a gap means dropped frames
    seconds: float
    size: tuple[int, int]  # width and height
    analysis: Analysis
    pixels: np.ndarray | None = None  # RGB or grey; None for a frame that stays on the board
    preview: "Sighting | None" = None  # an earlier one of those, whose pixels were asked for and have now come
    fetched: float | None = None  # while such pixels are on their way, the share of them that has come

    @property
    def faces(self) -> list[Face]:
        return self.analysis.faces
