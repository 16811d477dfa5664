"""Whether the shape that NSGA-II chose for `tiny` beats the hand-made one, when both are trained in the same way."""

import argparse
from dataclasses import replace
from pathlib import Path

from ffp.model_file import load_model
from hdl.standalone.markdown import table
from training.budget import Budget
from training.data.sources import Source
from training.data.split import split
from training.evaluation import evaluate
from training.genetic.fitness import network_loss
from training.heads import with_heads
from training.pipeline import train
from training.presets import PRESETS
from training.session import Session
from training.settings import Objective


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fer", type=Path, required=True, help="the folder of fer2013.csv and fer2013new.csv")
    parser.add_argument("--length", type=float, default=0.5, help="a share of the `tiny` preset's schedule")
    options = parser.parse_args()
    preset, searched = PRESETS["tiny"], load_model("tiny").classifier
    preset = replace(preset, method="gradient", seeding=preset.seeding.scaled(options.length))
    training, held_out = split(Source(options.fer).training(searched), preset.hold_out, Session().rng("hold-out"))
    shapes = {"By hand": preset.architecture(training.heads), "NSGA-II": with_heads(searched, training.heads)}
    rows = []
    for name, shape in shapes.items():
        network, _ = train(shape, False, training, held_out, preset, Session())
        program, loss = Budget.of_board("de0nano").compile(network), network_loss(network, held_out, Objective())
        weights = sum(layer.weights.size for layer in network.weighted_layers)
        scores = evaluate(network, held_out).summary()
        rows.append([name, weights, program.words.nbytes, program.cycles, f"{loss:.3f}", scores])
    print(table(("Shape", "Weights", "Program, bytes", "Cycles", "Held-out loss", "Held-out scores"), rows))


if __name__ == "__main__":
    main()
