"""A model's integer scores: FER+ PublicTest, the London photos, GENKI's smiles, and eyes on the Caltech photos."""

import argparse
import math
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from bench import eyes
from bench.detection_sets import coco_photos
from bench.marks import caltech_marks, london_rows
from ffp.heads import EYES
from ffp.model_file import load_model
from ffp.network import Weighted
from host import Analyzer
from host.images import read_image, to_grey
from training.budget import Budget
from training.data.sources import Source
from training.data.split import near_copies
from training.evaluation import evaluate
from training.expression.wear import with_glasses

_TILT = 30  # degrees


def answer(analyzer: Analyzer, grey: np.ndarray) -> str | None:
    """The largest face's class."""
    return next((face.emotion for face in analyzer.analyze(grey)), None)


def london(analyzer: Analyzer) -> None:
    right, rng = defaultdict(list), np.random.default_rng(0)
    for number, (path, row, _) in enumerate(tqdm(london_rows(), "London", leave=False, disable=None)):
        grey = to_grey(read_image(path))
        faces, (height, width) = analyzer.analyze(grey), grey.shape
        for group in ("all", row["expression"], row["ethnicity"]):
            right[group].append(bool(faces) and faces[0].emotion == row["expression"])
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), _TILT * (-1) ** (number // 2), 1)
        tilted = cv2.warpAffine(grey, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)
        right["tilted"].append(answer(analyzer, tilted) == row["expression"])
        if faces and faces[0].eyes:
            grey = with_glasses(grey[None], np.array([[complex(*eye) for eye in faces[0].eyes]]), rng)[0]
        right[f"{row['expression']} with drawn glasses"].append(answer(analyzer, grey) == row["expression"])
    for group, results in sorted(right.items()):
        print(f"London, {group}: {np.mean(results):.1%} ({sum(results)} of {len(results)})")


def genki(analyzer: Analyzer) -> None:
    answers = [(answer(analyzer, grey), image["smile"]) for grey, image, _ in coco_photos("genki_test")]
    right = [found is not None and (found == "happy") == bool(smile) for found, smile in answers]
    missed = sum(found != "happy" for found, smile in answers if smile)
    print(f"GENKI smiles: {np.mean(right):.1%} of {len(right)}; {missed} smiles missed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--fer", type=Path, required=True, help="the folder of fer2013.csv and fer2013new.csv")
    parser.add_argument("--labels", type=Path, help="action units and eyes for its faces")
    options = parser.parse_args()
    network = load_model(options.model).classifier
    weights = sum(layer.weights.size for layer in network.weighted_layers)
    biases = sum(layer.bias.size for layer in network.weighted_layers)
    products = sum(
        math.prod(layer.weights.shape[-4:]) * height * width
        for layer, (height, width, _) in zip(network.layers, network.shapes[1:], strict=True)
        if isinstance(layer, Weighted)
    )
    program = Budget.of_board("de0nano").compile(network)
    print(f"{weights:,} weights, {biases:,} biases; on de0nano {program.words.nbytes:,} bytes and, by the cost model,")
    print(f"{program.cycles:,} cycles a face ({program.cycles_at(taps=4):,} for the largest faces)")
    print(f"{products:,} multiply-adds, {products / program.sizes.lanes / program.cycles:.0%} of the lanes' most\n")

    test, training = Source(options.fer, options.labels).test(network)
    print(evaluate(network, test, near_copies(test.inputs, training.inputs) >= 0).as_text(), end="\n\n")
    with Analyzer(model=options.model) as analyzer:
        london(analyzer)
        genki(analyzer)
        if EYES in network.heads:
            errors = eyes.measure(analyzer, caltech_marks())[eyes.NETWORKS_ALONE]
            print(f"Caltech, the worse eye: {eyes.summary(errors)}")


if __name__ == "__main__":
    main()
