"""Eye error on the Caltech and London photos: `python -m bench.eyes`."""

from collections import defaultdict
from pathlib import Path
from typing import cast

import numpy as np
from tqdm import tqdm

from bench.marks import Mark, caltech_marks, london_rows
from ffp.heads import EYES
from host.analyzer import Analyzer
from host.devices.device import Frame
from host.images import read_image, to_grey
from host.pipelines.default import Pipeline
from host.pipelines.eyes.geometry import Eyes, eyes_of_head
from host.pipelines.eyes.locator import EyeLocator
from host.pipelines.eyes.template import load_template
from host.results import Analysis, Face
from training.evaluation import EYE_TOLERANCE

MIN_SPACING = 20


def eye_error(found: Eyes | None, marked: Eyes) -> float:
    """The worse eye's distance from its mark, over the distance between the marks."""
    return max(abs(found.left - marked.left), abs(found.right - marked.right)) / marked.spacing if found else np.inf


def network_eyes(analyzer: Analyzer, grey: np.ndarray, faces: list[Face]) -> list[Eyes]:
    """As the camera on a board gives them."""
    pipeline = cast(Pipeline, analyzer.pipeline)
    network, regions = pipeline.model.classifier, pipeline.regions([face.box for face in faces])
    outputs = pipeline.classify(analyzer.device, Frame(grey), regions, Analysis())
    return list(map(eyes_of_head, network.scores(outputs)[EYES.name], regions))


def measure(analyzer: Analyzer, photos: dict[Path, list[Mark]]) -> dict[str, list[float]]:
    template, errors = load_template(), defaultdict(list)
    for path, marks in tqdm(photos.items(), leave=False, disable=None):
        if not (marks := [mark for mark in marks if mark.eyes.spacing >= MIN_SPACING]):
            continue
        grey = to_grey(read_image(path))
        faces = analyzer.analyze(grey)
        locator = EyeLocator(template, Frame(grey), analyzer.device, Analysis())
        estimates = network_eyes(analyzer, grey, faces)
        for mark in marks:
            if face := mark.found_in(faces):
                answers = {
                    "default pipeline": face.eyes and Eyes(*(complex(*eye) for eye in face.eyes)),
                    "network alone": estimates[faces.index(face)],
                    "template alone": locator.in_box(face.box),
                    "fixed guess": Eyes.typical_of(face.box),
                }
                for name, eyes in answers.items():
                    errors[name].append(eye_error(eyes, mark.eyes))
    return errors


def summary(errors: list[float]) -> str:
    within = np.mean(np.less_equal(errors, EYE_TOLERANCE))
    return f"{within:.1%} of {len(errors)} within {EYE_TOLERANCE}; median {np.median(errors):.3f}"


def main() -> None:
    sets = {"Caltech": caltech_marks(), "London": {path: [mark] for path, _, mark in london_rows() if mark}}
    for title, photos in sets.items():
        for name, errors in measure(Analyzer(), photos).items():
            print(f"{title}, {name}: {summary(errors)}")


if __name__ == "__main__":
    main()
