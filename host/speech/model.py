"""A speech model: a network over raw vectors, and how features become its bytes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ffp.errors import FfpError
from ffp.model_file import CLASSES, Model, load_model, save_model
from ffp.network import Network
from host.speech.features import FEATURES, FEATURES_VERSION

SPEECH = "speech"  # the shipped model, and the network in any speech model


@dataclass(frozen=True, eq=False)
class Scaling:
    centre: np.ndarray
    gain: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        return np.rint((features - self.centre) * self.gain).clip(-128, 127).astype(np.int8)


@dataclass(frozen=True, eq=False)
class SpeechModel:
    network: Network
    scaling: Scaling

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.network.heads[0].labels

    def save(self, path: Path) -> None:
        scaling = {name: values.tolist() for name, values in vars(self.scaling).items()}
        save_model(Model({SPEECH: self.network}, {"features_version": FEATURES_VERSION, **scaling}), path)

    @classmethod
    def load(cls, name_or_path: str | Path) -> "SpeechModel":
        model = load_model(name_or_path)
        network = model.networks.get(SPEECH)
        if not network or network.preprocessing or network.heads[0].name != CLASSES:
            raise FfpError(f"{name_or_path}: not a speech model; `python -m training.speech` makes one")
        scaling = Scaling(np.array(model.notes.get("centre")), np.array(model.notes.get("gain")))
        shapes = {network.input_shape[2:], scaling.centre.shape, scaling.gain.shape}
        if model.notes.get("features_version") != FEATURES_VERSION or shapes != {(FEATURES,)}:
            raise FfpError(f"{name_or_path}: the model was trained on another release's features: train it again")
        return cls(network, scaling)
