"""The equalised square of a face, which is all that enrolling and naming see of it."""

import cv2
import numpy as np

from ffp.crop import Crop
from host.pipelines.upright import upright_crop
from host.results import Face

SIDE = 64


def portrait(grey: np.ndarray, face: Face | None = None) -> np.ndarray:
    """Without `face`, the whole picture is one."""
    whole_picture = Crop.of_box((0, 0, grey.shape[1], grey.shape[0]), SIDE, SIDE)
    return cv2.equalizeHist((upright_crop(face, SIDE) if face else whole_picture).sample(grey))


def whole(input_shape: tuple[int, ...]) -> Crop:
    """The crop by which a device resizes a portrait for a network."""
    return Crop.of_box((0, 0, SIDE, SIDE), input_shape[1], input_shape[0])


def network_inputs(portraits: np.ndarray, input_shape: tuple[int, ...]) -> np.ndarray:
    """The very pixels that a device gives the network."""
    crop = whole(input_shape)
    return np.array([crop.sample(portrait) for portrait in portraits], np.int16)[..., None]
