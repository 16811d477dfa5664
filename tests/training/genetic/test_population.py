import numpy as np
import pytest

from ffp.layers import Weighted
from ffp.network import Head
from tests.ffp.plain_network import random_network
from training import architectures
from training.genetic.genome import Genome, randomised
from training.genetic.population import Population


def check(network, first, inputs, rng):
    genome = Genome(network, first)
    mutants = genome.genes + np.rint(rng.normal(0, 40, (15, len(genome.genes))) * genome.steps).astype(int)
    genes = np.vstack([genome.genes, mutants.clip(genome.low, genome.high), genome.low, genome.high])
    outputs = Population(genome).run(genes, network.run(inputs, first)).T
    assert np.array_equal(outputs[0].T, network.run(inputs))
    for own, actual in zip(genes, outputs, strict=True):
        assert np.array_equal(actual.T, genome.decode(own).run(inputs))


@pytest.mark.parametrize("seed", range(30))
def test_any_network_gives_what_network_run_gives(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    first = rng.choice([number for number, layer in enumerate(network.layers) if isinstance(layer, Weighted)])
    check(network, int(first), rng.integers(-128, 128, (5, *network.input_shape)), rng)


@pytest.mark.parametrize("architecture", [architectures.pyramid, architectures.small])
def test_the_presets_over_more_than_one_tile(architecture):
    rng = np.random.default_rng(0)
    blank = architecture([Head(name="classes", labels=tuple("abcde"))])
    inputs = rng.integers(-128, 128, (300, *blank.input_shape))
    network = randomised(blank, inputs, rng)
    assert 4 < network.run(inputs).std() < 64
    check(network, 0, inputs, rng)
