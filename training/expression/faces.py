"""Faces from COCO data sets, cut upright as the detector cuts them. They have no classes."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ffp.crop import Preprocessing
from ffp.detector import Square
from ffp.detector.portrait import PORTRAIT_SHARE, four_taps_from, portrait_framing
from ffp.detector.square import SUBPIXEL_BITS
from ffp.errors import FfpError
from ffp.heads import EYE_GAIN, EYES
from ffp.network import Head
from host.pipelines.eyes.geometry import NOMINAL_EYES
from training.dataset import Dataset, head_columns
from training.detector.coco import MODEL_EYE_TRUST, read_coco
from training.detector.photos import Mark, Photo

SMILE = Head(name="smile", labels=("smile",), kind="sigmoid")  # only a teacher has it

_LEAST_SIDE = 32  # pixels: a smaller face hardly shows an expression
_LEAST_INSIDE = 0.8  # of the crop's width and of its height, that must lie in the photo

log = logging.getLogger(__name__)


def with_further_faces(dataset: Dataset, paths: Sequence[Path]) -> Dataset:
    """Adds the faces, and the head SMILE. Their smiles and eyes are targets only where people have marked them."""
    dataset = dataset.with_head(SMILE, np.full((len(dataset), 1), np.nan))
    for path in paths:
        faces = [(photo, mark) for photo in read_coco(path) for mark in photo.marks if _is_usable(mark, photo)]
        if not faces:
            raise FfpError(f"{path}: it has no face of {_LEAST_SIDE} pixels or more with both eyes marked")
        columns = head_columns(dataset.heads)
        targets = np.full((len(faces), dataset.targets.shape[1]), np.nan, np.float32)
        targets[:, columns[SMILE.name]] = [[mark.smile] for _, mark in faces]
        if EYES in dataset.heads:
            targets[:, columns[EYES.name]] = [_eye_targets(mark) for _, mark in faces]
        log.info("%s: %d faces", path, len(faces))
        dataset = Dataset(
            inputs=np.concatenate([dataset.inputs, [_portrait(*face, *dataset.inputs.shape[1:]) for face in faces]]),
            heads=dataset.heads,
            targets=np.concatenate([dataset.targets, targets]),
            labels=np.concatenate([dataset.labels, np.full(len(faces), -1)]),
            names=np.concatenate([dataset.names, [photo.name for photo, _ in faces]]),
        )
    return dataset


def _is_usable(mark: Mark, photo: Photo) -> bool:
    half = mark.side * PORTRAIT_SHARE / 2
    middles = (mark.centre.imag, mark.centre.real)
    inside = (min(at + half, end) - max(at - half, 0) for at, end in zip(middles, photo.grey.shape, strict=True))
    return bool(mark.eyes) and mark.side >= _LEAST_SIDE and min(inside) >= _LEAST_INSIDE * 2 * half


def _portrait(photo: Photo, mark: Mark, height: int, width: int) -> np.ndarray:
    unit = 1 << SUBPIXEL_BITS
    square = Square(*((round(point.real * unit), round(point.imag * unit)) for point in (mark.centre, mark.axis)))
    taps = 4 if mark.side * unit >= four_taps_from(height) else 2
    return portrait_framing(Preprocessing(), width, height, taps).crop(square).sample(photo.grey)


def _eye_targets(mark: Mark) -> np.ndarray:
    if not mark.eyes or mark.eye_trust <= MODEL_EYE_TRUST:
        return np.full(len(EYES.labels), math.nan)
    places = (np.array(mark.eyes) - mark.centre) / (mark.axis * PORTRAIT_SHARE) + (0.5 + 0.5j)
    return (places.view(float) - NOMINAL_EYES) * EYE_GAIN
