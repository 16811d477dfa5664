"""The genetic algorithm: its speed, its accuracy beside gradient descent, and a search's front on test faces."""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ffp.model_file import CLASSES, load_model
from ffp.network import Head, Network
from training import architectures
from training.data import fer
from training.data.sources import Source
from training.data.split import hold_out
from training.evaluation import evaluate
from training.genetic.fitness import losses
from training.genetic.genome import Genome, randomised
from training.genetic.population import Population
from training.pipeline import train
from training.plots import plot_front
from training.presets import PRESETS
from training.session import Session
from training.settings import Objective

HEADS = [Head(name=CLASSES, labels=fer.EXPRESSIONS)]
GENOMES, EXAMPLES, REPEATS = 128, 1024, 5


def batched_numpy(networks: list[Network], inputs: np.ndarray) -> Callable[[], np.ndarray]:
    """The pyramids as one matrix product a layer. Their sums stay under 2**24, so single precision is exact."""
    tables = []
    for layers in zip(*(network.weighted_layers for network in networks), strict=True):
        first, genomes = layers[0], len(layers)
        weights = np.stack([layer.weights for layer in layers]).reshape(genomes, -1, first.channels, first.fan_in)
        bias = np.stack([layer.rounded_bias for layer in layers]).reshape(genomes, -1, first.channels, 1)
        scale = (2.0 ** -first.shift.astype(int)[:, None]).astype(np.float32)
        tables.append((first, weights.astype(np.float32), bias.astype(np.float32), scale))

    def run() -> np.ndarray:
        values = inputs.transpose(1, 2, 0)[None].astype(np.float32)  # genomes, rows, columns, examples
        for layer, weights, bias, scale in tables:
            values = np.pad(values, ((0, 0), (0, layer.padding[2]), (0, layer.padding[3]), (0, 0)))
            rows, columns = values.shape[1] // layer.window[0], values.shape[2] // layer.window[1]
            groups = values.reshape(len(values), rows, layer.window[0], columns, layer.window[1], -1).swapaxes(2, 3)
            groups = groups.reshape(len(values), rows * columns, layer.fan_in, -1)
            if len(values) == 1:  # all genomes read the same pixels
                sums = (weights[:, :, 0].swapaxes(0, 1) @ groups[0]).swapaxes(0, 1)[:, :, None]
            else:
                sums = weights @ groups
            sums += bias
            sums *= scale
            values = np.clip(np.floor(sums, out=sums), *layer.clamp, out=sums).reshape(len(sums), rows, -1, len(inputs))
        return values[:, 0]

    return run


def speed() -> None:
    rng = np.random.default_rng(0)
    inputs = rng.integers(-128, 128, (EXAMPLES, 25, 31)).astype(np.int16)
    targets = np.eye(len(fer.EXPRESSIONS))[rng.integers(len(fer.EXPRESSIONS), size=EXAMPLES)]
    genome = Genome(randomised(architectures.pyramid(HEADS), inputs, rng))
    genes = (genome.genes + rng.integers(-8, 9, (GENOMES, len(genome.genes)))).clip(genome.low, genome.high)
    population, networks = Population(genome), [genome.decode(own) for own in genes]
    with_numpy = batched_numpy(networks, inputs)
    if not np.array_equal(population.run(genes, inputs).T, with_numpy()):
        raise SystemExit("The population pass and NumPy disagree.")
    for name, function in {
        "One pass": lambda: population.run(genes, inputs),
        "One pass, with the loss": lambda: losses(genome.network, population.run(genes, inputs), targets, Objective()),
        "Batched NumPy": with_numpy,
        "Network.run for each genome": lambda: [network.run(inputs) for network in networks],
    }.items():
        seconds = []
        for _ in range(REPEATS):
            start = time.process_time()
            function()
            seconds.append(time.process_time() - start)
        print(f"{name}: {GENOMES * EXAMPLES / np.median(seconds) / 1e6:.1f} M pyramid evaluations a CPU second")


def methods(folder: Path) -> None:
    preset = PRESETS["pyramid"]
    blank = preset.architecture(HEADS)
    dataset, (test, _) = Source(folder).training(blank), Source(folder).test(blank)
    held = hold_out(dataset, preset.hold_out, Session().rng("hold-out"))
    for method in ("gradient", "both", "genetic"):
        start = time.process_time()
        network = train(blank, False, dataset[~held], dataset[held], replace(preset, method=method), Session())
        print(f"{method}: {evaluate(network, test).summary()}; {time.process_time() - start:.0f} CPU s", flush=True)


def front(folder: Path, search: Path, plot: Path) -> None:
    members = json.loads((search / "front.json").read_text())["front"]
    networks = [load_model(search / member["file"]).classifier for member in members]
    test, _ = Source(folder).test(networks[0])
    for member, network in zip(members, networks, strict=True):
        member["accuracy"] = evaluate(network, test).accuracy
        print("{file}: {accuracy:.1%} on PublicTest, {cycles:,} cycles, {bytes:,} bytes".format(**member))
    plot_front(members, plot)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.set_defaults(run=speed)
    commands = parser.add_subparsers(help="without one, measure the speed")
    for function, paths in ((methods, ["folder"]), (front, ["folder", "search", "plot"])):
        command = commands.add_parser(function.__name__)
        command.set_defaults(run=function)
        for name in paths:
            command.add_argument(name, type=Path, help="holds the FER+ CSV files" if name == "folder" else None)
    options = vars(parser.parse_args())
    options.pop("run")(**options)


if __name__ == "__main__":
    main()
