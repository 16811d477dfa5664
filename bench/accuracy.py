"""A model's integer scores: FER+ PublicTest, the London photos by ethnicity, and eyes on the Caltech photos."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from bench.data import caltech_photos, data_folder
from ffp.crop import Crop
from ffp.model_file import load_model
from ffp.network import Network
from host import Analyzer
from host.eyes.geometry import NOMINAL_EYES
from host.heads import EYE_GAIN, EYES
from host.images import read_image, to_grey
from training.budget import Budget, table_bytes
from training.dataset import prepare
from training.evaluation import EYE_TOLERANCE, evaluate
from training.sources import Source
from training.split import near_copies

MIN_EYE_PIXELS = 20


def london(analyzer: Analyzer) -> None:
    folder, right = data_folder("london"), defaultdict(list)
    with (folder / "faces.csv").open(encoding="utf-8", newline="") as file:
        for row in tqdm(list(csv.DictReader(file)), "London", leave=False, disable=None):
            faces = analyzer.analyze(folder / row["file"])
            for group in ("all", row["expression"], row["ethnicity"]):
                right[group].append(bool(faces) and faces[0].emotion == row["expression"])
    for group, results in sorted(right.items()):
        print(f"London, {group}: {np.mean(results):.1%} ({sum(results)} of {len(results)})")


def caltech_eyes(analyzer: Analyzer, network: Network) -> None:
    marks = defaultdict(list)
    for line in (data_folder("caltech_webfaces") / "WebFaces_GroundThruth.txt").read_text().splitlines():
        name, *numbers = line.split()
        points = np.array(numbers, float).reshape(4, 2)
        marks[name].append((points[np.argsort(points[:2, 0])], points[:3]))
    errors = []
    for path in tqdm(caltech_photos(), "Caltech", leave=False, disable=None):
        wanted = [
            (eyes, inside) for eyes, inside in marks[path.name] if np.hypot(*(eyes[0] - eyes[1])) >= MIN_EYE_PIXELS
        ]
        grey = to_grey(read_image(path))
        boxes = [np.array(face.box) for face in analyzer.analyze(grey)] if wanted else []
        for eyes, inside in wanted:
            spacing = np.hypot(*(eyes[0] - eyes[1]))
            holding = [b for b in boxes if ((b[:2] <= inside) & (inside <= b[:2] + b[2:])).all() and b[2] < 5 * spacing]
            if holding:
                errors.append(np.linalg.norm(_eyes(network, grey, holding[0]) - eyes, axis=1).max() / spacing)
    share = np.mean(np.array(errors) <= EYE_TOLERANCE)
    print(f"Caltech: the worse eye is within {EYE_TOLERANCE} eye distances on {share:.1%} of {len(errors)} faces")


def _eyes(network: Network, grey: np.ndarray, box: np.ndarray) -> np.ndarray:
    region = network.preprocessing.region_of(box)
    crop = Crop.of_box(region, network.input_shape[1], network.input_shape[0]).sample(grey)
    offsets = network.scores(network.run(prepare(network, crop[None])))[EYES.name]
    return (offsets / EYE_GAIN + NOMINAL_EYES).reshape(2, 2) * region[2:] + region[:2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--fer", type=Path, required=True, help="the folder of fer2013.csv and fer2013new.csv")
    parser.add_argument("--labels", type=Path, help="action units and eyes for its faces")
    options = parser.parse_args()
    network = load_model(options.model).classifier
    weights = sum(layer.weights.size for layer in network.weighted_layers)
    biases = sum(layer.bias.size for layer in network.weighted_layers)
    program = Budget.of_board("de0nano").compile(network)
    print(f"{weights:,} weights, {biases:,} biases; on de0nano {table_bytes(program):,} bytes and, by the cost model,")
    print(f"{program.cycles:,} cycles a face ({program.cycles_at(taps=4):,} for the largest faces)\n")

    test, training = Source(options.fer, options.labels).test(network)
    print(evaluate(network, test, near_copies(test.inputs, training.inputs) >= 0).as_text(), end="\n\n")
    with Analyzer(model=options.model) as analyzer:
        london(analyzer)
        if EYES in network.heads:
            caltech_eyes(analyzer, network)


if __name__ == "__main__":
    main()
