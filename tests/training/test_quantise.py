from dataclasses import replace

import numpy as np
import pytest

from ffp.network import Head
from tests.ffp.plain_network import random_network
from training.architectures import Sketch
from training.gradient.graph import Graph
from training.quantise import quantise_layer

LAYER = Sketch((1, 1, 2), None).network([Head(name="values", labels=tuple("abc"), kind="linear")]).layers[0]
WEIGHTS = np.array([[0.99, -0.5], [0.01, 0.002], [0, 0]]).reshape(3, 1, 1, 2)


def test_each_channel_gets_the_finest_denominator_that_fits():
    layer = quantise_layer(LAYER, (WEIGHTS, np.array([1, 0, -3])), input_bits=5)
    assert layer.weights.reshape(3, 2).tolist() == [[127, -64], [82, 16], [0, 0]]
    assert layer.shift.tolist() == [7 + 5 - 4, 13 + 5 - 4, 16 + 5 - 4]
    assert layer.bias.tolist() == [1 << 12, 0, -3 << 21]


def test_narrow_weights_stay_in_range():
    layer = quantise_layer(replace(LAYER, weight_bits=3), (WEIGHTS, np.zeros(3)), input_bits=5)
    assert layer.weights.reshape(3, 2).tolist() == [[2, -1], [3, 1], [0, 0]]


@pytest.mark.parametrize("seed", range(20))
def test_real_weights_of_an_integer_network_quantise_back_to_it(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    inputs = rng.integers(-128, 128, (8, *network.input_shape))
    graph = Graph.chain(network.layers)
    again = replace(network, layers=graph.quantised(graph.reals()).layers)
    assert np.array_equal(again.run(inputs), network.run(inputs))
