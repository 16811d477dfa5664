"""Labelled recordings, and their features."""

import logging
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ffp.errors import FfpError
from host.media.kinds import RECORDINGS
from host.speech.audio import read_audio
from host.speech.features import describe, describe_telephone
from training.data.folders import find_files
from training.data.layout import find_layout
from training.progress import progress_of
from training.speech.variation import telephoned, varied

VERSIONS = 12  # of each recording: itself, then variations

_EMODB_NAME = re.compile(r"\d\d[ab]\d\d([WLEAFTN])[a-z]")
_EMODB = {"W": "anger", "L": "boredom", "E": "disgust", "A": "fear", "F": "happy", "T": "sad", "N": "neutral"}

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Corpus:
    full_band: np.ndarray  # (recordings, VERSIONS, features)
    telephone: np.ndarray  # the same versions, each through some telephone line
    classes: np.ndarray
    names: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Corpus":
        return Corpus(self.full_band[rows], self.telephone[rows], self.classes[rows], self.names[rows])


def read_corpus(folder: Path, rng: np.random.Generator, class_level: int | None = None) -> Corpus:
    """A folder for each class, or recordings with Berlin EmoDB's names."""
    if not folder.is_dir():
        raise FfpError(f"{folder}: no such folder")
    classes = _classes_of_recordings(folder, class_level)
    log.info(
        "Classes: %s", ", ".join(f"{name!r} {count:,}" for name, count in sorted(Counter(classes.values()).items()))
    )
    rows, (line_rng,) = [], rng.spawn(1)
    for path, name in progress_of(classes.items(), "Measuring", "recordings"):
        samples = read_audio(str(path))
        plain, narrow = describe(samples), describe_telephone(samples)
        if plain is None or narrow is None:
            log.warning("%s: no voice heard; left out", path)
            continue
        others = [varied(samples, rng) for _ in range(VERSIONS - 1)]
        full_band = _or_else([plain, *map(describe, others)], plain)
        telephone = _or_else([describe_telephone(telephoned(one, line_rng)) for one in (samples, *others)], narrow)
        rows.append((full_band, telephone, name, path.name))
    if len({name for *_, name, _ in rows}) < 2:
        raise FfpError(f"{folder}: training needs speech of at least two classes, in a folder for each")
    return Corpus(*map(np.array, zip(*rows, strict=True)))


def _or_else(versions: list[np.ndarray | None], plain: np.ndarray) -> list[np.ndarray]:
    """A version may be too noisy for its voice to be heard."""
    return [plain if features is None else features for features in versions]


def _classes_of_recordings(folder: Path, class_level: int | None) -> dict[Path, str]:
    """Those of the training part, if the folder is split."""
    paths = find_files(folder, RECORDINGS)
    classes = {path: _EMODB[match[1]] for path in paths if (match := _EMODB_NAME.fullmatch(path.stem))}
    if others := [path for path in paths if path not in classes]:
        if loose := [path for path in others if path.parent == folder]:
            raise FfpError(f"{loose[0]}: put each recording in a folder named after its class")
        layout = find_layout(folder, others, class_level)
        layout.warn_of_unused_files()
        classes |= {example.path: example.class_name for example in layout.training}
    return {path: classes[path] for path in paths if path in classes}
