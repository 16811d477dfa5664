"""A face turned upright and scaled by its eyes, which place it more steadily than a detector's box does."""

import numpy as np

from ffp.crop import Crop
from ffp.errors import FfpError
from host.pipelines.eyes.geometry import Eyes, square_like
from host.results import Face

SIDE = 192
EYES = Eyes.typical_of((0, 0, SIDE, SIDE))  # in an `upright_face`


def upright_crop(face: Face, side: int) -> Crop:
    eyes = face.frontal_eyes or Eyes.typical_of(square_like(face.box))
    return Crop.of_box(eyes.box, side, side, eyes.roll)


def upright_face(pixels: np.ndarray, faces: list[Face]) -> np.ndarray:
    """The first of `faces`, which is the largest, in RGB."""
    if not faces:
        raise FfpError("no face found; if the picture is a cropped face, add --cropped")
    crop, planes = upright_crop(faces[0], SIDE), np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3))
    return np.dstack([crop.sample(np.ascontiguousarray(planes[..., plane])) for plane in range(3)])
