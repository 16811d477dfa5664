from dataclasses import replace

import numpy as np
import pytest

from ffp.layers import Pool
from ffp.network import Head
from tests.ffp.plain_network import random_network
from training import architectures
from training.genetic.fitness import losses
from training.gradient.graph import Graph
from training.settings import Objective

torch = pytest.importorskip("torch")

from training.gradient.descent import loss  # noqa: E402
from training.gradient.layers import as_input, as_rows  # noqa: E402
from training.gradient.real import RealNetwork  # noqa: E402
from training.gradient.rounded import RoundedNetwork  # noqa: E402

CPU = torch.device("cpu")
HEADS = (
    Head(name="classes", labels=tuple("abc")),
    Head(name="units", labels=tuple("uv"), kind="sigmoid"),
    Head(name="place", labels=tuple("xy"), kind="linear"),
)


@pytest.mark.parametrize("seed", range(20))
def test_the_quantisation_aware_network_computes_the_integer_one(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    layers = tuple(replace(layer, kind="max") if isinstance(layer, Pool) else layer for layer in network.layers)
    network, inputs = replace(network, layers=layers), rng.integers(-128, 128, (8, *network.input_shape))
    graph = Graph.chain(network.layers)
    rounded = RoundedNetwork(graph, graph.reals(), CPU)
    (outputs,) = rounded(as_input(network.input_shape, torch.from_numpy(inputs)))
    outputs = as_rows(outputs) * 2 ** network.weighted_layers[-1].fraction_bits
    assert outputs.tolist() == replace(network, layers=rounded.quantised().layers).run(inputs).tolist()


@pytest.mark.parametrize("architecture", [architectures.small, architectures.pyramid])
def test_folding_and_quantising_keep_the_outputs(architecture):
    rng = np.random.default_rng(0)
    blank = architecture(HEADS)
    real = RealNetwork(Graph.chain(blank.layers), rng, CPU)
    with torch.no_grad():
        for tensor in real.parameters.values():
            tensor += torch.from_numpy(rng.normal(0, 0.2, tensor.shape))
        if architecture is architectures.small:  # weight decay leaves such faint channels before a normalised layer
            real.parameters["5.gain"][::2] /= 100
            real.parameters["5.bias"][::2] /= 100
    inputs = rng.integers(-64, 64, (64, *blank.input_shape))
    values = as_input(blank.input_shape, torch.from_numpy(inputs))
    ranged, reals = real.folded(values)
    network = replace(blank, layers=ranged.quantised(reals).layers)
    expected = as_rows(real(values)[0]).detach().numpy()
    assert np.abs(network.run(inputs) / 16 - expected).mean() < 0.1 * expected.std(axis=0).mean()


def test_gradient_descent_and_the_genetic_algorithm_lower_one_loss():
    rng = np.random.default_rng(0)
    network, objective = architectures.small(HEADS), Objective(head_weights={"units": 0.5, "place": 2})
    outputs, targets = rng.integers(-128, 128, (50, 7)).astype(np.int16), rng.random((50, 7))
    targets[:10, :3] = targets[5:20, 4:6] = np.nan
    value = loss(network.heads, torch.from_numpy(outputs / 16), torch.from_numpy(targets), objective)
    assert float(value) == pytest.approx(losses(network, outputs[..., None].copy(), targets, objective)[0])


def test_narrow_weights_lose_nothing_when_they_are_folded():
    rng, blank = np.random.default_rng(0), architectures.small(HEADS)
    layers = [
        replace(layer, weight_bits=4) if number in (1, 3, 5) else layer for number, layer in enumerate(blank.layers)
    ]
    real = RealNetwork(Graph.chain(layers), rng, CPU)
    ranged, reals = real.folded(as_input(blank.input_shape, torch.from_numpy(rng.integers(-64, 64, (64, 24, 24)))))
    rounded = ranged.quantised(reals).reals()
    for number in (1, 3, 5):
        np.testing.assert_allclose(rounded[number][0], reals[number][0], rtol=1e-4)
