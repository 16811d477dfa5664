"""A speech model: a network for full-band sound, one for the telephone, and how features become their bytes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ffp.errors import FfpError
from ffp.model_file import CLASSES, Model, load_model, save_model
from ffp.network import Network
from host.speech.features import FEATURES, FEATURES_VERSION, TELEPHONE_FEATURES, describe, describe_telephone
from host.speech.telephone import lacks_treble

SPEECH = "speech"  # the shipped model, and the full-band network in any speech model

_TELEPHONE = "telephone"


@dataclass(frozen=True, eq=False)
class Scaling:
    centre: np.ndarray
    gain: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        return np.rint((features - self.centre) * self.gain).clip(-128, 127).astype(np.int8)


@dataclass(frozen=True, eq=False)
class Classifier:
    network: Network
    scaling: Scaling

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.network.heads[0].labels

    @property
    def notes(self) -> dict[str, list[float]]:
        return {name: values.tolist() for name, values in vars(self.scaling).items()}

    @classmethod
    def of_notes(cls, network: Network, notes: Mapping[str, Any], features: int) -> "Classifier":
        scaling = Scaling(np.array(notes["centre"], float), np.array(notes["gain"], float))
        if {network.input_shape[2:], scaling.centre.shape, scaling.gain.shape} != {(features,)}:
            raise ValueError("the wrong number of features")
        return cls(network, scaling)


@dataclass(frozen=True, eq=False)
class SpeechModel:
    full_band: Classifier
    telephone: Classifier | None  # a model of version 1 has none

    def prepare(self, samples: np.ndarray) -> tuple[Classifier, np.ndarray | None]:
        """The classifier that suits the recording, and the features that it reads, or None if no voice is heard."""
        if self.telephone and lacks_treble(samples):
            return self.telephone, describe_telephone(samples)
        return self.full_band, describe(samples)

    def save(self, path: Path, **origin: object) -> None:
        """`origin` goes into its notes."""
        assert self.telephone, "training always makes both"
        notes = {"features_version": FEATURES_VERSION, **self.full_band.notes, _TELEPHONE: self.telephone.notes}
        save_model(Model({SPEECH: self.full_band.network, _TELEPHONE: self.telephone.network}, origin | notes), path)

    @classmethod
    def load(cls, name_or_path: str | Path) -> "SpeechModel":
        model = load_model(name_or_path)
        network = model.networks.get(SPEECH)
        if not network or network.preprocessing or network.heads[0].name != CLASSES:
            raise FfpError(f"{name_or_path}: not a speech model; `python -m training.speech` makes one")
        if (version := model.notes.get("features_version")) not in (1, FEATURES_VERSION):
            raise FfpError(
                f"{name_or_path}: its features are of version {version!r}; this release has up to {FEATURES_VERSION}"
            )
        try:
            full_band = Classifier.of_notes(network, model.notes, FEATURES)
            if version == 1:
                return cls(full_band, None)
            return cls(
                full_band, Classifier.of_notes(model.networks[_TELEPHONE], model.notes[_TELEPHONE], TELEPHONE_FEATURES)
            )
        except (KeyError, TypeError, ValueError):
            raise FfpError(
                f"{name_or_path}: the model's networks do not go with its features: train it again"
            ) from None
