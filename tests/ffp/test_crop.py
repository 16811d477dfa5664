import math

import numpy as np
import pytest

from ffp.crop import MIN_DEVIATION, TARGET_DEVIATION, Crop, Preprocessing, normalise
from ffp.errors import FfpError

GREY = np.random.default_rng(0).integers(256, size=(40, 50), dtype=np.uint8)


def test_a_box_of_the_crops_own_size_is_copied():
    assert np.array_equal(Crop.of_box((7, 5, 12, 9), 12, 9).sample(GREY), GREY[5:14, 7:19])


@pytest.mark.parametrize(("factor", "taps"), [(2, 2), (4, 2), (8, 4)])
def test_shrinking_takes_the_rounded_mean_of_its_taps(factor, taps):
    crop, step = Crop.of_box((2, 3, 5 * factor, 4 * factor), 5, 4), factor // taps
    samples = GREY[3 + step // 2 :: step, 2 + step // 2 :: step][: 4 * taps, : 5 * taps]
    assert crop.taps == taps
    assert np.array_equal(crop.sample(GREY), np.floor(samples.reshape(4, taps, 5, taps).mean(axis=(1, 3)) + 0.5))


def test_samples_outside_the_frame_repeat_its_edge():
    assert np.array_equal(Crop.of_box((-3, -3, 56, 46), 56, 46).sample(GREY), np.pad(GREY, 3, mode="edge"))


def test_a_box_rolled_clockwise_comes_out_upright():
    assert np.array_equal(Crop.of_box((10, 8, 6, 6), 6, 6, math.pi / 2).sample(GREY), np.rot90(GREY[8:14, 10:16]))


def test_normalising_sets_each_pictures_mean_and_deviation():
    faint = GREY // 4
    values = normalise(np.stack([GREY, faint, faint + 150])).astype(float)
    assert np.abs(values.mean(axis=(1, 2))).max() < 1.5
    assert np.abs(np.abs(values).mean(axis=(1, 2)) - TARGET_DEVIATION).max() < 0.5
    assert np.array_equal(values[1], values[2])


def test_the_gain_is_limited_and_outliers_saturate():
    picture = np.full((48, 48), 128, np.uint8)
    picture[0, :3] = 129, 255, 0
    assert normalise(picture)[0, :4].tolist() == [TARGET_DEVIATION // MIN_DEVIATION, 127, -128, 0]


def test_a_region_is_in_units_of_the_box():
    assert Preprocessing(region=(0.25, -0.5, 0.5, 2)).region_of((10, 20, 8, 4)) == (12, 18, 4, 8)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Crop(width=1, height=1, taps=3, origin=(0, 0), across=(0, 0), down=(0, 0)), "taps"),
        (lambda: Crop(width=0, height=1, taps=1, origin=(0, 0), across=(0, 0), down=(0, 0)), "width"),
        (lambda: Preprocessing(region=(0, 0, 0, 1)), "region"),
        (lambda: Preprocessing(region=(0, math.nan, 1, 1)), "region"),
        (lambda: Preprocessing(normalise="yes"), "normalise"),
    ],
)
def test_refuses_bad_settings(attempt, message):
    with pytest.raises(FfpError, match=message):
        attempt()
