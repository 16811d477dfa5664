import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from ffp.errors import FfpError
from ffp.gabor import ORIENTATIONS, GaborBank, GaborSizes, join_strips, strip_jobs

BANKS = [GaborBank(), GaborBank(wavelength=5, sigma=1.7), GaborBank(wavelength=10, sigma=4, gain=1)]


@pytest.mark.parametrize("bank", BANKS)
def test_responses_are_the_two_dimensional_convolution_up_to_rounding(bank):
    grey = np.random.default_rng(0).integers(256, size=(30, 41), dtype=np.uint8)
    exact = np.einsum("yxij,kij->yxk", sliding_window_view(grey, (11, 11)), bank.kernels).clip(-128, 127)
    responses = bank.apply(grey)
    assert responses.dtype == np.int8
    assert np.abs(responses - exact).max() < 1.25


@pytest.mark.parametrize("bank", BANKS)
def test_each_filter_answers_to_its_own_stripes_with_the_gain(bank):
    y, x = np.indices((11, 11)) - 5
    across_stripes = {"horizontal": y, "vertical": x, "rising": (x + y) / 2**0.5, "falling": (x - y) / 2**0.5}
    for number, name in enumerate(ORIENTATIONS):
        grey = np.rint(128 + 40 * np.cos(2 * np.pi * across_stripes[name] / bank.wavelength)).astype(np.uint8)
        responses = bank.apply(grey)[0, 0]
        assert responses[number] == pytest.approx(40 * bank.gain, abs=4)
        assert abs(responses[number ^ 1]) <= 3


@pytest.mark.parametrize("bank", BANKS)
def test_uniform_brightness_gives_nothing(bank):
    assert not any(bank.apply(np.full((12, 12), level, np.uint8)).any() for level in (0, 77, 255))


@pytest.mark.parametrize(("shape", "expected"), [((10, 30), (0, 20, 4)), ((30, 4), (20, 0, 4))])
def test_a_picture_smaller_than_the_kernels_has_no_responses_and_no_jobs(shape, expected):
    grey = np.zeros(shape, np.uint8)
    assert list(strip_jobs(GaborBank(), grey, 0, GaborSizes())) == []
    assert GaborBank().apply(grey).shape == join_strips([], grey).shape == expected


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GaborBank(wavelength=1), "wavelength"),
        (lambda: GaborBank(sigma=float("nan")), "sigma"),
        (lambda: GaborBank(gain=16), "lower its gain"),
        (lambda: GaborSizes(columns=100), "power of two"),
        (lambda: GaborBank().apply(np.zeros((20, 20, 3), np.uint8)), "grey picture"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(FfpError, match=message):
        make()
