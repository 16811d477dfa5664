"""The device that runs the integer specs on this computer."""

from collections.abc import Sequence

import numpy as np

from ffp.crop import Crop
from ffp.detector import Detection, Detector
from ffp.gabor import GaborBank
from ffp.haar.cascade import Cascade
from ffp.haar.levels import Level
from ffp.haar.scan import scan
from ffp.network import Network
from ffp.skin import SizedSearch, SkinMap, SkinModel
from host.devices.device import Frame, StageResult

MODEL = "model"


class ModelDevice:
    """Keeps no state, so any number of threads may share it."""

    def find_faces(self, frame: Frame, detector: Detector, threshold: int) -> StageResult[list[Detection]]:
        return StageResult(detector.find(frame.grey, threshold), MODEL)

    def detect(self, frame: Frame, cascade: Cascade, levels: Sequence[Level]) -> StageResult:
        return StageResult(scan(frame.grey, cascade, levels), MODEL)

    def classify(self, frame: Frame, network: Network, crops: Sequence[Crop]) -> StageResult:
        pixels = np.array([crop.sample(frame.grey) for crop in crops], np.uint8).reshape(-1, *network.input_shape[:2])
        return StageResult(
            network.run(network.preprocessing.prepare(pixels) if network.preprocessing else pixels), MODEL
        )

    def find_skin(self, frame: Frame, search: SizedSearch, model: SkinModel) -> StageResult[SkinMap]:
        return StageResult(search.run(frame.require_colour(), model), MODEL)

    def gabor(self, frame: Frame, crop: Crop, bank: GaborBank) -> StageResult[np.ndarray]:
        return StageResult(bank.apply(crop.sample(frame.grey)), MODEL)

    def slide(self, network: Network, images: np.ndarray) -> StageResult[np.ndarray]:
        prepared = network.preprocessing.prepare(images) if network.preprocessing else images
        return StageResult(np.array([network.slide(image) for image in prepared]), MODEL)

    def infer(self, network: Network, vectors: np.ndarray) -> StageResult[np.ndarray]:
        return StageResult(network.run(vectors), MODEL)

    def expect(self, frame: Frame) -> None:
        pass

    def close(self) -> None:
        pass
