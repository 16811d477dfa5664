"""How fast the genetic algorithm scores a population: `python -m bench.genetic`."""

import time
from collections.abc import Callable

import numpy as np

from ffp.arguments import ArgumentParser
from ffp.model_file import CLASSES
from ffp.network import Head, Network
from training import architectures
from training.data import fer
from training.genetic.fitness import losses
from training.genetic.genome import Genome, randomised
from training.genetic.population import Population
from training.settings import Objective

HEADS = [Head(name=CLASSES, labels=fer.EXPRESSIONS)]
GENOMES, EXAMPLES, REPEATS = 128, 1024, 9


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


def main() -> None:
    ArgumentParser(description=__doc__).parse_args()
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


if __name__ == "__main__":
    main()
