"""Labelled recordings, and their features."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ffp.errors import FfpError
from host.media.inputs import Source
from host.speech.audio import find_recordings, read_audio
from host.speech.features import describe
from training.speech.variation import varied

VERSIONS = 12  # of each recording: itself, then variations

_EMODB_NAME = re.compile(r"\d\d[ab]\d\d([WLEAFTN])[a-z]")
_EMODB = {"W": "anger", "L": "boredom", "E": "disgust", "A": "fear", "F": "happy", "T": "sad", "N": "neutral"}

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Corpus:
    features: np.ndarray  # (recordings, VERSIONS, features)
    classes: np.ndarray
    names: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Corpus":
        return Corpus(self.features[rows], self.classes[rows], self.names[rows])


def read_corpus(folder: Path, rng: np.random.Generator) -> Corpus:
    """A folder for each class, or recordings with Berlin EmoDB's names."""
    if not folder.is_dir():
        raise FfpError(f"{folder}: no such folder")
    sources = find_recordings([str(folder)])
    classes = [_class_of(source) for source in sources]
    rows = []
    for source, name in zip(tqdm(sources, "Measuring", leave=False, disable=None), classes, strict=True):
        samples = read_audio(source.name)
        if (plain := describe(samples)) is None:
            log.warning("%s: no voice heard; left out", source.name)
            continue
        others = [describe(varied(samples, rng)) for _ in range(VERSIONS - 1)]
        rows.append(([plain, *(plain if other is None else other for other in others)], name, Path(source.name).name))
    if len({name for _, name, _ in rows}) < 2:
        raise FfpError(f"{folder}: training needs speech of at least two classes, in a folder for each")
    return Corpus(*map(np.array, zip(*rows, strict=True)))


def _class_of(source: Source) -> str:
    if source.error:
        raise FfpError(source.error)
    path = Path(source.short_name)
    if match := _EMODB_NAME.fullmatch(path.stem):
        return _EMODB[match[1]]
    if len(path.parts) == 1:
        raise FfpError(f"{source.name}: put each recording in a folder named after its class")
    return path.parts[0]
