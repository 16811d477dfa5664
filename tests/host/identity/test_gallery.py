import os

import numpy as np
import pytest

from bench import identity as bench
from host.identity.gallery import Gallery, default_threshold
from host.identity.portrait import SIDE
from host.identity.views import views

PORTRAITS = np.random.default_rng(0).integers(256, size=(9, SIDE, SIDE), dtype=np.uint8)


def test_the_first_views_are_the_portrait_and_its_mirror_image():
    np.testing.assert_array_equal(views(PORTRAITS[0])[:2], [PORTRAITS[0], PORTRAITS[0, :, ::-1]])


def test_a_photos_similarity_does_not_depend_on_who_else_is_enrolled():
    alone, among = Gallery.of("a", PORTRAITS[:1]), Gallery.of("abcdefghi", PORTRAITS)
    outputs = alone.embed(bench.DEVICE, PORTRAITS[3]).values[0]
    assert alone.similarities(outputs)[0] == among.similarities(outputs)[0]


@pytest.mark.parametrize(("photos", "threshold", "name"), [(1, None, "a"), (64, None, None), (64, 0.5, "a")])
def test_a_larger_gallery_asks_for_a_closer_match_unless_the_threshold_is_given(photos, threshold, name):
    templates = np.tile(np.int8([3, 4]), (photos, 5, 1))  # at a cosine of 0.6 to the face
    gallery = Gallery(names=("a",) * photos, portraits=None, network=None, templates=templates)
    assert default_threshold(1) < 0.6 < default_threshold(64)
    assert gallery.identify(np.array([9, 0]), threshold) == name


@pytest.mark.slow
@pytest.mark.skipif("FFP_DATA" not in os.environ, reason="FFP_DATA names no data folder")
def test_strangers_stay_unnamed_at_every_size_of_gallery():
    for title, row in bench.cases(bench.att_images(), "all"):
        for shares in row:
            assert shares.strangers <= 0.01 and shares.worst <= 0.05, title
            assert shares.kept >= 0.7 or title == "AT&T, one photo", title  # one photo does not cover a turned head
