"""Eye error on the Caltech and London photos: `python -m bench.eyes`."""

from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import cast

import numpy as np
from tqdm import tqdm

from bench.marks import Mark, caltech_marks, london_rows
from host.analyzer import Analyzer
from host.devices.device import Frame
from host.images import read_image, to_grey
from host.pipelines.default import Pipeline
from host.pipelines.eyes.geometry import Eyes
from host.pipelines.eyes.locator import EyeLocator
from host.pipelines.eyes.template import load_template
from host.results import Analysis, Face
from training.evaluation import EYE_TOLERANCE

MIN_SPACING = 20
NETWORKS_ALONE = "networks alone, as with the camera"


def eye_error(found: Eyes | None, marked: Eyes) -> float:
    """The worse eye's distance from its mark, over the distance between the marks."""
    return max(abs(found.left - marked.left), abs(found.right - marked.right)) / marked.spacing if found else np.inf


def eyes_of(face: Face) -> Eyes | None:
    return face.eyes and Eyes(*(complex(*eye) for eye in face.eyes))


def measure(analyzer: Analyzer, photos: dict[Path, list[Mark]]) -> dict[str, list[float]]:
    template, errors = load_template(), defaultdict(list)
    for path, marks in tqdm(photos.items(), leave=False, disable=None):
        if not (marks := [mark for mark in marks if mark.eyes.spacing >= MIN_SPACING]):
            continue
        frame, device, pipeline = Frame(to_grey(read_image(path))), analyzer.device, cast(Pipeline, analyzer.pipeline)
        faces, found = analyzer.examine(frame).faces, pipeline.finder.find(device, frame, Analysis())
        locator = EyeLocator(template, frame, device, Analysis())
        unrefined = list(pipeline.faces(found, pipeline.classify(device, frame, found, Analysis()), frame.size))
        for mark in marks:
            if face := mark.found_in(faces):
                row = faces.index(face)
                square, roll = found[row].square or face.box, found[row].roll
                answers = {
                    "whole pipeline": eyes_of(face),
                    NETWORKS_ALONE: eyes_of(unrefined[row]),
                    "template alone": locator.in_box(square, roll=roll),
                    "fixed guess": Eyes.typical_of(square, roll),
                }
                for name, eyes in answers.items():
                    errors[name].append(eye_error(eyes, mark.eyes))
    return errors


def summary(errors: list[float]) -> str:
    within = np.mean(np.less_equal(errors, EYE_TOLERANCE))
    return f"{within:.1%} of {len(errors)} within {EYE_TOLERANCE}; median {np.median(errors):.3f}"


def main() -> None:
    sets = {"Caltech": caltech_marks(), "London": {path: [mark] for path, _, mark in london_rows() if mark}}
    for (title, photos), detector in product(sets.items(), ("neural", "haar")):
        for name, errors in measure(Analyzer(detector=detector), photos).items():
            print(f"{title}, {detector}, {name}: {summary(errors)}")


if __name__ == "__main__":
    main()
