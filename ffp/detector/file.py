"""The detector's file. It is a model file whose networks are the proposer's branches and the check."""

from collections.abc import Mapping
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from ffp.detector.detector import Detector
from ffp.detector.proposer import CELL_OUTPUTS, PIXELS_A_WORD, Branch, Proposer
from ffp.errors import FfpError
from ffp.layers import Shape
from ffp.model_file import SHIPPED, Model, decode_model, load_named
from ffp.network import Head, Network
from ffp.outputs import model_kind

FORMAT_VERSION = 1
SHIPPED_DETECTORS = SHIPPED / "detectors"
DEFAULT_DETECTOR = "neural"

CHECK = "check"
DETECTOR_KIND = model_kind("a detector's file", CHECK)
_SETTINGS = "detector"  # their key among the model's notes
_CELL = Head(name="cell", labels=CELL_OUTPUTS, kind="linear")


def load_detector(name_or_path: str | Path) -> Detector:
    """A shipped detector by its name, or a detector file."""
    return load_named(lambda content: detector_of(decode_model(content)), name_or_path, SHIPPED_DETECTORS, "detector")


def detector_notes(name_or_path: str | Path) -> dict[str, Any]:
    """How a detector was made, and its settings."""
    return dict(load_named(decode_model, name_or_path, SHIPPED_DETECTORS, "detector").notes)


def model_of(detector: Detector, notes: Mapping[str, Any]) -> Model:
    """A network has one size of input, so each branch is stored with the size that gives one cell."""
    networks, channels = {CHECK: detector.check}, PIXELS_A_WORD
    for number, branch in enumerate(detector.proposer.branches):
        shape: Shape = (1, 1, channels)
        for layer in reversed(branch.layers):
            height, width = (
                max((shape[axis] - 1) * layer.stride[axis] + layer.window[axis] - sum(layer.padding[axis::2]), 1)
                for axis in (0, 1)
            )
            shape = (height, width, channels)
        networks[_branch_name(number)] = Network(
            input_shape=shape, layers=(*branch.layers, branch.head), heads=(_CELL,)
        )
        channels = branch.layers[-1].channels
    names = "candidate_score", "threshold", "calibration", "finds_eyes", "face_reach", "miss_reach"
    settings = {name: getattr(detector, name) for name in names}
    return Model(networks, {**notes, _SETTINGS: {"version": FORMAT_VERSION, **settings}})


def detector_of(model: Model) -> Detector:
    if _SETTINGS not in model.notes or CHECK not in model.networks:
        raise FfpError("this model is not a detector; `python -m training detector` makes one")
    names = takewhile(model.networks.__contains__, map(_branch_name, count()))
    chains: list[Any] = [model.networks[name].layers for name in names]
    try:
        settings = dict(model.notes[_SETTINGS])
        if (version := settings.pop("version")) != FORMAT_VERSION:
            raise FfpError(
                f"the detector has format version {version!r}, and this release reads version {FORMAT_VERSION}: "
                "upgrade ffp-vision"
            )
        settings["calibration"] = tuple(settings["calibration"])
        proposer = Proposer(tuple(Branch(layers=layers[:-1], head=layers[-1]) for layers in chains))
        return Detector(proposer=proposer, check=model.networks[CHECK], **settings)
    except (KeyError, TypeError, ValueError) as error:
        raise FfpError(f"the detector's settings are damaged ({type(error).__name__}: {error})") from None


def _branch_name(number: int) -> str:
    return f"proposer {number}"
