"""The three face parts, and the model that reads them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ffp.crop import Preprocessing
from ffp.errors import FfpError
from ffp.heads import ACTION_UNITS
from ffp.model_file import CLASSES, Model, load_model
from ffp.network import Network
from host.pipelines.eyes.geometry import MOUTH_DEPTH, Eyes, View

WINDOW = (31, 25)  # a pyramid's input: width and height
POSITIONS = 8  # of the slide, each way: 64 keep every lane of the network core busy
AREA = (WINDOW[0] + POSITIONS - 1, WINDOW[1] + POSITIONS - 1)  # normalised as a whole, before the slide
PRESENCE = "presence"  # a pyramid's head that says "this is my part"
EXPRESSION = "expression"  # the network from action units to classes


@dataclass(frozen=True)
class Part:
    name: str  # also that of its pyramid in the model file
    place: complex  # its centre, in eye spacings from the middle of the eyes
    span: tuple[float, float]  # the window's width and height, in eye spacings
    units: tuple[str, ...]

    def view(self, eyes: Eyes) -> View:
        """The upright part, with room to slide in."""
        return eyes.view(self.place, (self.span[0] * AREA[0] / WINDOW[0], self.span[1] * AREA[1] / WINDOW[1]), AREA)


PARTS = (
    Part("eyes", -0.12j, (1.9, 0.95), ("AU1", "AU2", "AU4", "AU5")),
    Part("nose", 0.55j, (1.6, 0.9), ("AU6", "AU9", "AU10")),
    Part("mouth", MOUTH_DEPTH * 1j, (1.4, 1.1), ("AU15", "AU16", "AU17", "AU25", "AU26")),
)
UNITS = tuple(unit for part in PARTS for unit in part.units)


def pool_slide(pyramid: Network, outputs: np.ndarray) -> np.ndarray:
    """From (faces, rows, columns, outputs) to a row of integers a face: the part's presence, then its units.

    The part is at one of the positions, so its odds are the mean of theirs, and each position's units count by its
    share of those odds. That is steadier than the best position alone.
    """
    positions = outputs.reshape(len(outputs), -1, outputs.shape[-1]).astype(float)
    unit = 2.0 ** -pyramid.weighted_layers[-1].fraction_bits
    best = positions[..., :1].max(axis=1)
    odds = np.exp((positions[..., :1] - best[:, None]) * unit)
    presence = best + np.log(odds.mean(axis=1)) / unit
    return np.rint(np.hstack([presence, (odds * positions[..., 1:]).sum(axis=1) / odds.sum(axis=1)])).astype(np.int8)


def load_paper_model(name_or_path: str | Path) -> Model:
    model = load_model(name_or_path)
    for part in PARTS:
        pyramid = model.networks.get(part.name)
        if not (
            pyramid
            and pyramid.input_shape == (*WINDOW[::-1], 1)
            and pyramid.preprocessing == Preprocessing()
            and pyramid.signed[-1]
            and [head.name for head in pyramid.heads] == [PRESENCE, ACTION_UNITS]
            and [head.labels for head in pyramid.heads] == [(part.name,), part.units]
        ):
            raise FfpError(
                f"{name_or_path}: the paper pipeline needs a pyramid for the {part.name}; "
                "`python -m training.paper networks` makes such a model"
            )
    last = model.networks.get(EXPRESSION)
    if not (last and last.input_shape == (1, 1, len(UNITS)) and [head.name for head in last.heads] == [CLASSES]):
        raise FfpError(f"{name_or_path}: the paper pipeline needs a network {EXPRESSION!r} on {len(UNITS)} units")
    return model
