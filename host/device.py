"""What the pipeline asks of a device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ffp.crop import Crop
from ffp.haar.cascade import Cascade
from ffp.haar.levels import Level
from ffp.network import Network


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture. A board uploads each Frame once, however many stages read it."""

    grey: np.ndarray


@dataclass(frozen=True)
class StageResult:
    values: np.ndarray
    ran_on: str  # "model", "sim" or a serial port's name
    cycles: int | None = None  # from the gateware's counter; the model has none


class Device(Protocol):
    def detect(self, frame: Frame, cascade: Cascade, levels: Sequence[Level]) -> StageResult:
        """The raw hits in a frame of any size, as `ffp.haar.scan.scan` gives them."""

    def classify(self, frame: Frame, network: Network, crops: Sequence[Crop]) -> StageResult:
        """A row of integer outputs for each crop of a frame that fits the frame store."""

    def close(self) -> None: ...
