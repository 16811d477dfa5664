import math
from dataclasses import replace

import numpy as np
import pytest

from ffp.crop import Preprocessing
from ffp.errors import FfpError
from ffp.layers import Pool, Weighted
from ffp.network import Head, Network
from tests.ffp import plain_network as plain


def pyramid(rng):
    def layer(neurons, window, **settings):
        weights = rng.integers(-128, 128, (*neurons, *window, 1))
        bias, shift = rng.integers(-999, 999, neurons), np.full(neurons[-1], 8)
        return Weighted(weights=weights, bias=bias, shift=shift, clamp=(-128, 127), fraction_bits=4, **settings)

    return Network(
        input_shape=(25, 31, 1),
        layers=(
            layer((7, 8, 1), (4, 4), stride=(4, 4), padding=(0, 0, 3, 1)),
            layer((2, 2, 1), (4, 4), stride=(4, 4), padding=(0, 0, 1, 0)),
            layer((4,), (2, 2)),
        ),
        heads=(
            Head(name="classes", labels=("a", "b")),
            Head(name="units", labels=("AU1",), kind="sigmoid"),
            Head(name="place", labels=("x",), kind="linear"),
        ),
        preprocessing=Preprocessing(),
    )


@pytest.mark.parametrize("seed", range(30))
def test_a_network_equals_the_plain_reference(seed):
    rng = np.random.default_rng(seed)
    network = plain.random_network(rng)
    images = rng.integers(-128, 128, (2, *network.input_shape))
    assert network.run(images).tolist() == [plain.run(network, image) for image in images.tolist()]


def test_the_papers_pyramid_over_more_than_one_batch():
    rng = np.random.default_rng(0)
    network, images = pyramid(rng), rng.integers(-128, 128, (70, 25, 31, 1))
    assert network.shapes == ((25, 31, 1), (7, 8, 1), (2, 2, 1), (1, 1, 4))
    assert network.run(images).tolist() == [plain.run(network, image) for image in images.tolist()]
    assert network.run(images[:0]).shape == (0, 4)


def test_a_run_can_stop_at_any_depth():
    rng = np.random.default_rng(1)
    network, images = pyramid(rng), rng.integers(-128, 128, (1, 25, 31, 1))
    assert network.run(images, 0).tolist() == [images.ravel().tolist()]
    assert network.run(images, 1).tolist() == [np.ravel(plain.weigh(network.layers[0], images[0].tolist())).tolist()]


def test_sliding_runs_every_window():
    rng = np.random.default_rng(2)
    network, image = pyramid(rng), rng.integers(-128, 128, (27, 34))
    outputs = network.slide(image)
    assert outputs.shape == (3, 4, 4)
    assert outputs[2, 1].tolist() == plain.run(network, image[2:27, 1:32, None].tolist())


def test_scores_read_each_head_in_the_last_layers_fractions():
    scores = pyramid(np.random.default_rng(0)).scores(np.array([[16, 0, -32, 24]]))
    assert scores["classes"][0] == pytest.approx([math.e / (1 + math.e), 1 / (1 + math.e)])
    assert scores["units"].item() == pytest.approx(1 / (1 + math.e**2))
    assert scores["place"].item() == 1.5


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (np.zeros((1, 25, 31)), "integers"),
        (np.zeros((1, 25, 30), int), "expected a batch"),
        (np.full((1, 25, 31), 128), "from -128 to 127"),
    ],
)
def test_bad_inputs_are_refused(inputs, message):
    with pytest.raises(FfpError, match=message):
        pyramid(np.random.default_rng(0)).run(inputs)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"input_shape": (25, 35, 1)}, "layer 1: .*separate weights"),
        ({"input_shape": (25, 31, 3)}, "one channel for a crop"),
        ({"layers": (Pool(kind="max", window=(1, 1), stride=(1, 1)),)}, "at least one weighted layer"),
        ({"heads": (Head(name="classes", labels=("a",)),)}, "name 1 outputs, but the last layer has 4"),
        ({"heads": (Head(name="same", labels=("a", "b")),) * 2}, "distinct names"),
    ],
)
def test_a_bad_network_is_refused(changes, message):
    with pytest.raises(FfpError, match=message):
        replace(pyramid(np.random.default_rng(0)), **changes)


def test_a_head_needs_distinct_labels():
    with pytest.raises(FfpError, match="distinct labels"):
        Head(name="classes", labels=("a", "a"))
