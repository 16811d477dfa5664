"""YuNet (Wu, Peng and Yu, 2023), the detector that we compare ours with, as OpenCV runs it."""

from collections.abc import Callable

import cv2
import numpy as np

from bench.data import data_folder
from host.results import Face

_LEAST_SCORE = 0.7


def yunet() -> Callable[[np.ndarray], list[Face]]:
    """From an RGB or grey picture to faces that have only a box, on one thread."""
    cv2.setNumThreads(1)
    detector = cv2.FaceDetectorYN.create(str(data_folder("peers") / "yunet.onnx"), "", (320, 240), _LEAST_SCORE)

    def find(pixels: np.ndarray) -> list[Face]:
        detector.setInputSize(pixels.shape[1::-1])
        _, rows = detector.detect(cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if pixels.ndim == 2 else cv2.COLOR_RGB2BGR))
        return [] if rows is None else [Face(box=row[:4].tolist()) for row in rows]

    return find
