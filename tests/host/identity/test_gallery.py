import os
from types import SimpleNamespace

import numpy as np
import pytest

from bench import identity as bench
from ffp.model_file import MAX_FILE_BYTES
from host.identity.gallery import MAX_PHOTOS, Gallery
from host.identity.gallery_file import save_gallery
from host.identity.portrait import SIDE
from host.identity.templates import Templates
from host.identity.views import views

PORTRAITS = np.random.default_rng(0).integers(256, size=(9, SIDE, SIDE), dtype=np.uint8)


def test_the_first_views_are_the_portrait_and_its_mirror_image():
    np.testing.assert_array_equal(views(PORTRAITS[0], 9)[:2], [PORTRAITS[0], PORTRAITS[0, :, ::-1]])


def test_a_photos_similarity_does_not_depend_on_who_else_is_enrolled():
    alone, among = Gallery.of("a", PORTRAITS[:1]), Gallery.of("abcdefghi", PORTRAITS)
    outputs = bench.described(alone, PORTRAITS[3])
    assert alone.similarities(outputs)[0] == pytest.approx(among.similarities(outputs)[0], abs=1e-6)


@pytest.mark.parametrize("count", [12, 60])
def test_a_similarity_is_the_mahalanobis_cosine_to_a_blend_of_the_views(count):
    rng = np.random.default_rng(count)
    outputs = (rng.normal(0, 20, (2, 1, 40)) + rng.normal(0, 15, (2, count, 40))).astype(np.int8)
    face = outputs[0, 0] + rng.normal(0, 15, 40).astype(int)
    for photo, found in zip(outputs, Templates(None, outputs).similarities(face), strict=True):
        units = photo / np.linalg.norm(photo, axis=1, keepdims=True)
        blend = np.exp(units @ face / np.linalg.norm(face) / 0.1) @ units
        metric = np.linalg.inv(np.eye(40) + 0.3 * 40 * np.cov(units.T))
        expected = face @ metric @ blend / np.sqrt((face @ metric @ face) * (blend @ metric @ blend))
        assert found == pytest.approx(expected, abs=1e-4)


def test_outputs_of_zero_are_like_nothing():
    templates = Templates(None, np.int8([[[0, 0]] * 3, [[3, 4]] * 3]))
    assert templates.similarities(np.zeros(2)).tolist() == [0, 0]
    assert templates.similarities(np.array([3, 4])) == pytest.approx([0, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("names", "threshold", "name"),
    [("a", None, "a"), ("abbbbb", None, "a"), ("aaaaa", None, None), (range(64), None, None), (range(64), 0.4, 0)],
)
def test_more_people_or_photos_of_one_ask_for_a_closer_match_unless_the_threshold_is_given(names, threshold, name):
    templates = SimpleNamespace(similarities=lambda _: np.r_[0.435, np.zeros(len(names) - 1)])
    gallery = Gallery(names=tuple(names), portraits=None, templates={"only": templates})
    assert gallery.identify([None], threshold) == name


def test_a_full_gallery_fits_in_a_model_file(tmp_path):
    for count in (1, 2):
        save_gallery(Gallery.of(["名" * 85] * count, PORTRAITS[:count]), tmp_path / str(count))
    one, two = ((tmp_path / name).stat().st_size for name in "12")
    assert one + (two - one) * MAX_PHOTOS < MAX_FILE_BYTES


@pytest.mark.slow
@pytest.mark.skipif("FFP_DATA" not in os.environ, reason="FFP_DATA names no data folder")
def test_people_keep_their_names_and_strangers_get_none_at_every_size_of_gallery():
    for title, row in bench.cases(bench.att_images(), "all"):
        for shares in row:
            assert shares.strangers <= 0.01 and shares.worst <= 0.05 and shares.kept >= 0.7, title
