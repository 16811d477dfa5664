import numpy as np
import pytest

from ffp.errors import FfpError
from ffp.layers import MAX_FAN_IN, Pool, Weighted
from tests.ffp import plain_network as plain


def neuron(weight=1, bias=0, shift=0, **settings):
    arrays = {"weights": np.full((1, 1, 1, 1), weight), "bias": np.array([bias]), "shift": np.array([shift])}
    return Weighted(**arrays | settings)


def full_range_images(rng, signed):
    shape = (2, *rng.integers(2, 8, 2), rng.choice([1, 2, 4, 6]))
    return rng.integers(0, 256, shape).astype(np.int16) - 128 * signed


@pytest.mark.parametrize("seed", range(40))
def test_a_weighted_layer_equals_the_plain_reference(seed):
    rng = np.random.default_rng(seed)
    images = full_range_images(rng, seed % 2)
    layer = plain.random_weighted(rng, images.shape[1:])
    assert layer.apply(images).tolist() == [plain.weigh(layer, image) for image in images.tolist()]


@pytest.mark.parametrize("seed", range(20))
def test_pooling_equals_the_plain_reference(seed):
    rng, signed = np.random.default_rng(seed), bool(seed % 2)
    images = full_range_images(rng, signed)
    layer = plain.random_pool(rng, images.shape[1:])
    assert layer.apply(images, signed).tolist() == [plain.pool(layer, image, signed) for image in images.tolist()]


def test_halves_round_up_on_both_sides_of_zero():
    inputs = np.array([-6, -5, -3, -2, 1, 2, 6], np.int16).reshape(-1, 1, 1, 1)
    assert neuron(shift=2, clamp=(-128, 127)).apply(inputs).ravel().tolist() == [-1, -1, -1, 0, 0, 1, 2]


@pytest.mark.parametrize(("weight", "bias", "expected"), [(127, 2**23 - 1, 64), (-128, -(2**23), -65)])
def test_the_largest_sums_do_not_wrap(weight, bias, expected):
    layer = neuron(bias=bias, shift=23, weights=np.full((1, 128, 128, 1), weight), clamp=(-128, 127))
    assert layer.fan_in == MAX_FAN_IN
    assert layer.apply(np.full((1, 128, 128, 1), 255, np.int16)).item() == expected


def test_a_mean_is_within_its_stated_error():
    for area in range(1, 300):
        layer = Pool(kind="mean", window=(1, area), stride=(1, 1)).mean_as_weighted(1, signed=False)
        gain = int(layer.weights.sum()) / 2 ** int(layer.shift[0])
        assert gain == pytest.approx(1, abs=0 if area.bit_count() == 1 else 0.008)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weight": 128}, "weights must lie from -128 to 127"),
        ({"weight": 2, "weight_bits": 2}, "weights must lie from -2 to 1"),
        ({"weight": 0.5}, "array of integers"),
        ({"weight_bits": 9}, "weight_bits"),
        ({"bias": 2**23}, "bias must lie"),
        ({"shift": 24}, "shift must lie"),
        ({"weights": np.ones((1, 1, 1), int)}, "4 axes"),
        ({"weights": np.ones((2, 1, 1, 1), int)}, "do not go with a bias"),
        ({"weights": np.ones((1, 129, 128, 1), int)}, "number of inputs"),
        ({"stride": (0, 1)}, "stride"),
        ({"padding": (1, 1)}, "padding must hold 4"),
        ({"groups": 2}, "groups"),
        ({"clamp": (-1, 255)}, "upper bound"),
        ({"clamp": (9, 8)}, "upper bound"),
    ],
)
def test_a_bad_layer_is_refused(settings, message):
    with pytest.raises(FfpError, match=message):
        neuron(**settings)


def test_an_input_that_does_not_fit_is_refused():
    with pytest.raises(FfpError, match="takes 1 channels, not 3"):
        neuron().output_shape((4, 4, 3))
    with pytest.raises(FfpError, match="does not fit"):
        Pool(kind="max", window=(3, 3), stride=(1, 1)).output_shape((2, 8, 1))
    separate = Weighted(weights=np.ones((2, 2, 1, 1, 1, 1), int), bias=np.zeros((2, 2, 1), int), shift=np.array([0]))
    with pytest.raises(FfpError, match="separate weights for"):
        separate.output_shape((3, 2, 1))


def test_a_layer_keeps_its_own_copy_of_the_weights():
    weights = np.ones((1, 1, 1, 1), np.int8)
    layer = neuron(weights=weights)
    weights[:] = 5
    assert layer.weights.item() == 1
    assert not layer.weights.flags.writeable


@pytest.mark.parametrize("channels", [15, 16, 17, 33])
@pytest.mark.parametrize("depthwise", [False, True])
def test_channels_that_fill_no_whole_vector_equal_the_plain_reference(channels, depthwise):
    rng = np.random.default_rng(channels)
    images = rng.integers(-128, 128, (2, 3, 4, channels if depthwise else 3)).astype(np.int16)
    layer = Weighted(
        weights=rng.integers(-128, 128, (channels, 2, 3, 1 if depthwise else 3)),
        bias=rng.integers(-9999, 9999, channels),
        shift=rng.integers(6, 10, channels),
        padding=(1, 0, 0, 1),
        groups=channels if depthwise else 1,
        clamp=(-128, 127),
    )
    assert layer.apply(images).tolist() == [plain.weigh(layer, image) for image in images.tolist()]
