"""Cropped faces, their eyes, and what the paper's networks read from them."""

import numpy as np

from ffp.crop import Preprocessing, normalise
from ffp.heads import EYES
from ffp.model_file import CLASSES
from ffp.network import Head, Network
from host.devices.device import Frame
from host.devices.model import ModelDevice
from host.pipelines.eyes.geometry import Eyes, eyes_of_head
from host.pipelines.eyes.locator import EyeLocator
from host.pipelines.eyes.template import load_template
from host.pipelines.paper.parts import Part, pool_slide
from host.results import Analysis
from training.architectures import Sketch
from training.dataset import Dataset
from training.progress import progress_of

SIDE = 48
BOX = (0, 0, SIDE, SIDE)
READER = Sketch((SIDE, SIDE, 1), Preprocessing()).network([Head(name=CLASSES, labels=("any",))])  # for `Source`

_MIN_MARKED_SPACING = SIDE / 5  # closer marks are a profile's, or wrong


def marked_eyes(faces: Dataset) -> list[Eyes | None]:
    if EYES not in faces.heads:
        return [None] * len(faces)
    marks = [eyes_of_head(row, BOX) for row in faces.targets_of(EYES.name)]
    return [eyes if eyes.spacing >= _MIN_MARKED_SPACING else None for eyes in marks]


def matched_eyes(faces: Dataset) -> list[Eyes]:
    """As `ffp analyze --pipeline paper --cropped` finds them."""
    template, device = load_template(), ModelDevice()
    return [
        EyeLocator(template, Frame(image), device, Analysis()).in_box(BOX) or Eyes.typical_of(BOX)
        for image in progress_of(faces.inputs, "Finding eyes", "faces")
    ]


def read_part(pyramid: Network, part: Part, faces: Dataset, eyes: list[Eyes]) -> np.ndarray:
    """A row of integers for each face: the part's presence, then its units."""
    rows = [
        pool_slide(pyramid, pyramid.slide(normalise(part.view(pair).cut(image)))[None])
        for image, pair in zip(progress_of(faces.inputs, f"Sliding over the {part.name}", "faces"), eyes, strict=True)
    ]
    return np.concatenate(rows)
