import numpy as np
import pytest

from ffp.errors import FfpError
from ffp.skin import SizedSearch, skin_model
from ffp.skin.job import SkinSizes, fits_core

SKIN, SKY = (200, 150, 120), (90, 150, 230)


def search(skin, **settings):
    return SizedSearch(**settings).run(np.where(skin[..., None], SKIN, SKY).astype(np.uint8), skin_model())


def disc(x, y, radius):
    rows, columns = np.indices((288, 384))
    return np.hypot(columns - x, rows - y) < radius


def test_a_face_is_found_to_the_finest_spacing_from_few_pixels():
    found = search(disc(200, 140, 70))
    assert found.regions == [(130, 70, 140, 140)]
    assert found.mask[disc(200, 140, 66)].all()
    assert not found.mask[~disc(200, 140, 74)].any()
    assert len(found.probes) < 0.01 * found.mask.size


def test_holes_are_filled_and_specks_dropped():
    skin = disc(200, 140, 70) & ~disc(180, 120, 18) | disc(37, 37, 5)
    found = search(skin)
    assert len(found.regions) == 1
    assert found.mask[120, 180]
    assert [37, 37, 1] in found.probes.tolist()
    assert not found.mask[37, 37]
    assert search(skin, smallest=5).mask[37, 37]


def test_only_the_probed_pixels_matter():
    rng = np.random.default_rng(0)
    skin = disc(100, 100, 50) | disc(300, 250, 60)
    found = search(skin)
    x, y, is_skin = found.probes.T
    assert (skin[y, x] == is_skin).all()
    noise = rng.random(skin.shape) < 0.5
    noise[y, x] = skin[y, x]
    assert (search(noise).cells == found.cells).all()


@pytest.mark.parametrize(("height", "width"), [(288, 384), (41, 57), (20, 22)])
def test_a_region_reaches_the_edges_of_any_frame(height, width):
    found = search(np.ones((height, width), bool))
    assert found.regions == [(0, 0, width, height)]
    assert found.mask.shape == (height, width)
    assert found.mask.all()


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (9, 9)])
def test_a_tiny_frame_has_no_regions(shape):
    found = search(np.ones(shape, bool))
    assert (found.regions, found.mask.shape, found.mask.any()) == ([], shape, False)


@pytest.mark.parametrize(
    ("spacings", "shape", "fits"),
    [
        ((20, 10, 5), (512, 2047), True),
        ((32, 16, 8, 4), (2047, 512), True),
        ((6, 3), (512, 2047), False),
        ((16, 8, 4, 2, 1), (50, 50), False),
        ((64,), (500, 500), False),
        ((20, 10, 5), (1100, 1100), False),
        ((20, 10, 5), (2, 50), False),
    ],
)
def test_what_the_core_serves(spacings, shape, fits):
    assert fits_core(SizedSearch(spacings), np.zeros((*shape, 3), np.uint8), SkinSizes()) == fits


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SizedSearch((20, 5)), "half of the one before"),
        (lambda: SizedSearch(()), "half of the one before"),
        (lambda: SizedSearch((0,)), "a spacing"),
        (lambda: SizedSearch(smallest=0), "smallest"),
        (lambda: SizedSearch().run(np.zeros((50, 50), np.uint8), skin_model()), "RGB"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(FfpError, match=message):
        make()
