"""The recipe of the speech network, for the common trainer."""

from dataclasses import replace

import numpy as np

from ffp.network import Head, Network
from host.speech.model import Classifier, Scaling, SpeechModel
from training.architectures import Sketch
from training.dataset import Dataset
from training.pipeline import train
from training.presets import PRESETS
from training.quantise import INPUT_FRACTION_BITS
from training.session import Session
from training.settings import Descent, Evolution, Objective
from training.speech.corpus import Corpus

_HIDDEN = 64
_DRAWS = 8  # noisy copies of each feature vector, since a few voices are otherwise learnt by heart
_NOISE = 1.0  # in each feature's deviations
_SMOOTHING = 0.2  # the share of each target that is spread over all classes


def _blank(heads: tuple[Head, ...], features: int) -> Network:
    return Sketch((1, 1, features), None).dense(_HIDDEN).network(heads)


_PRESET = replace(
    PRESETS["small"],
    objective=Objective(balance=1.0),
    seeding=Descent(epochs=2, min_steps=300, shards=1, matrix_rate=0.008),
    rounding=Descent(epochs=0, min_steps=30, shards=1, rate=1e-4),
    refinement=Evolution(generations=30, population=64, parents=16, mutation=(1, 0.5), layers=1),
)


def train_speech(corpus: Corpus, session: Session) -> SpeechModel:
    return SpeechModel(
        *(_train(versions, corpus.classes, session) for versions in (corpus.full_band, corpus.telephone))
    )


def _train(versions: np.ndarray, classes: np.ndarray, session: Session) -> Classifier:
    class_names, labels = np.unique(classes, return_inverse=True)
    features = versions.reshape(-1, versions.shape[2]).astype(np.float32)
    deviation = np.maximum(features.std(axis=0), 1e-4)
    scaling = Scaling(features.mean(axis=0), (1 << INPUT_FRACTION_BITS) / deviation)
    rng = session.rng("feature noise")
    inputs = np.concatenate([scaling.apply(rng.normal(features, deviation * _NOISE)) for _ in range(_DRAWS)])
    labels = np.tile(labels.repeat(versions.shape[1]), _DRAWS)
    examples = Dataset.of_classes(inputs[:, None, None], labels, class_names.tolist())
    examples = replace(examples, targets=examples.targets * (1 - _SMOOTHING) + _SMOOTHING / len(class_names))
    network, _ = train(_blank(examples.heads, features.shape[1]), False, examples, examples[:0], _PRESET, session)
    return Classifier(network, scaling)
