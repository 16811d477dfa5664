"""What the pipeline asks of a device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from ffp.crop import Crop
from ffp.detector import Detection, Detector
from ffp.errors import FfpError
from ffp.gabor import GaborBank
from ffp.haar.cascade import Cascade
from ffp.haar.levels import Level
from ffp.network import Network
from ffp.skin import SizedSearch, SkinMap, SkinModel
from host.images import to_grey

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture. A board uploads each Frame once, however many stages read it."""

    grey: np.ndarray
    colour: np.ndarray | None = None  # RGB of the same size; it crosses the link only for the skin stage

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Frame":
        """From 8-bit RGB or grey."""
        return cls(to_grey(pixels), pixels if pixels.shape[2:] == (3,) else None)

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height."""
        return self.grey.shape[1], self.grey.shape[0]

    @property
    def pixels(self) -> np.ndarray:
        return self.grey if self.colour is None else self.colour

    def require_colour(self) -> np.ndarray:
        if self.colour is None:
            raise FfpError("skin detection needs a colour picture, and this one is grey")
        return self.colour


@dataclass(frozen=True)
class StageResult(Generic[T]):
    values: T
    ran_on: str  # "model", "sim" or a serial port's name
    cycles: int | None = None  # from the gateware's counter; the model has none
    fallback: str | None = None  # why a stage that was asked of a board ran on the model


class Device(Protocol):
    def find_faces(self, frame: Frame, detector: Detector, threshold: int) -> StageResult[list[Detection]]:
        """The faces in a frame that fits the frame store, as `detector.find` gives them."""

    def detect(self, frame: Frame, cascade: Cascade, levels: Sequence[Level]) -> StageResult:
        """The raw hits in a frame of any size, as `ffp.haar.scan.scan` gives them."""

    def classify(self, frame: Frame, network: Network, crops: Sequence[Crop]) -> StageResult:
        """A row of integer outputs for each crop of a frame that fits the frame store."""

    def find_skin(self, frame: Frame, search: SizedSearch, model: SkinModel) -> StageResult[SkinMap]:
        """The skin in a frame that has colour, as `search.run` gives it."""

    def gabor(self, frame: Frame, crop: Crop, bank: GaborBank) -> StageResult[np.ndarray]:
        """The responses to a crop of a frame of any size, as `bank.apply` gives them."""

    def slide(self, network: Network, images: np.ndarray) -> StageResult[np.ndarray]:
        """For each small grey image, prepared as a whole, the integer outputs that `network.slide` gives."""

    def infer(self, network: Network, vectors: np.ndarray) -> StageResult[np.ndarray]:
        """A row of integer outputs for each raw vector."""

    def expect(self, frame: Frame) -> None:
        """A hint that `frame` is the next to be scanned, after the one at hand."""

    def close(self) -> None: ...
