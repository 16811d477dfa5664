"""A model's integer scores: FER+ PublicTest, the London photos by ethnicity, and eyes on the Caltech photos."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from bench import eyes
from bench.marks import caltech_marks, london_rows
from ffp.heads import EYES
from ffp.model_file import load_model
from host import Analyzer
from training.budget import Budget
from training.data.sources import Source
from training.data.split import near_copies
from training.evaluation import evaluate


def london(analyzer: Analyzer) -> None:
    right = defaultdict(list)
    for path, row, _ in tqdm(london_rows(), "London", leave=False, disable=None):
        faces = analyzer.analyze(path)
        for group in ("all", row["expression"], row["ethnicity"]):
            right[group].append(bool(faces) and faces[0].emotion == row["expression"])
    for group, results in sorted(right.items()):
        print(f"London, {group}: {np.mean(results):.1%} ({sum(results)} of {len(results)})")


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
    print(f"{weights:,} weights, {biases:,} biases; on de0nano {program.words.nbytes:,} bytes and, by the cost model,")
    print(f"{program.cycles:,} cycles a face ({program.cycles_at(taps=4):,} for the largest faces)\n")

    test, training = Source(options.fer, options.labels).test(network)
    print(evaluate(network, test, near_copies(test.inputs, training.inputs) >= 0).as_text(), end="\n\n")
    with Analyzer(model=options.model) as analyzer:
        london(analyzer)
        if EYES in network.heads:
            errors = eyes.measure(analyzer, caltech_marks())[eyes.NETWORKS_ALONE]
            print(f"Caltech, the worse eye: {eyes.summary(errors)}")


if __name__ == "__main__":
    main()
