import math

import numpy as np
import pytest

from host.pipelines.eyes.geometry import Eyes, View, eyes_of_head


def test_the_mouth_lies_70_mm_below_eyes_that_are_64_mm_apart():
    assert Eyes(0j, 64 + 0j).mouth == pytest.approx(32 + 70j)
    on_its_side = Eyes(0j, 64j)
    assert on_its_side.mouth == pytest.approx(-70 + 32j)
    assert on_its_side.roll == pytest.approx(math.pi / 2)


def test_a_box_and_its_typical_eyes_give_each_other():
    assert Eyes.typical_of((10, 20, 100, 100)).box == pytest.approx((10, 20, 100, 100))


def test_the_eyes_head_counts_in_eighths_of_the_crop():
    eyes = eyes_of_head(np.array([0.8, 0, 0, -0.8]), (10, 20, 100, 200))
    assert (eyes.left, eyes.right) == pytest.approx((51 + 98j, 79 + 78j))


@pytest.mark.parametrize("roll", [0, 0.5, -1.0])
def test_a_view_shows_each_point_where_it_says(roll):
    grey = np.zeros((200, 200), np.uint8)
    grey[88:94, 118:124] = 255
    view = View((50, 60, 100, 80), 50, 40, roll)
    pixels = view.cut(grey)
    rows, columns = np.indices(pixels.shape)
    seen = np.average(columns + 1j * rows, weights=pixels) + 0.5 + 0.5j
    assert abs(view.from_picture(121 + 91j) - seen) < 0.25
    assert view.to_picture(view.from_picture(121 + 91j)) == pytest.approx(121 + 91j)


def test_a_view_of_a_tilted_face_is_upright():
    eyes = Eyes(30 + 40j, 70 + 60j)
    view = eyes.view(0.5j, (2, 3), (40, 30))
    assert (view.from_picture(eyes.left), view.from_picture(eyes.right)) == pytest.approx((10 + 10j, 30 + 10j))
