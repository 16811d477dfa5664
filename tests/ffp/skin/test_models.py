import colorsys

import numpy as np
import pytest

from ffp.errors import FfpError
from ffp.skin import SKIN_MODELS, HslThresholds, SkinModel, skin_model
from ffp.skin.colour import from_rgb565, hsl, to_rgb565
from ffp.skin.models import rgb_rule

WORDS = np.arange(1 << 16)


def test_rgb565_is_the_nearest_colour():
    assert (to_rgb565(from_rgb565(WORDS)) == WORDS).all()
    greys = np.arange(256, dtype=np.uint8)[:, None].repeat(3, axis=1)
    assert np.abs(from_rgb565(to_rgb565(greys)).astype(int) - greys).max(axis=0).tolist() == [4, 2, 4]


def test_hsl_agrees_with_colorsys():
    words = WORDS[::7]
    for word, hue, saturation, lightness in zip(words.tolist(), *hsl(words), strict=True):
        red, green, blue = word >> 11, word >> 5 & 63, word & 31
        real = colorsys.rgb_to_hls((2 * red + red // 16) / 63, green / 63, (2 * blue + blue // 16) / 63)
        assert abs((real[0] * 48 - hue + 24) % 48 - 24 - 0.5) <= 0.5001
        assert abs(real[2] * 16 - saturation - 0.5) <= 0.5001
        assert abs(real[1] * 15.75 - lightness - 0.5) <= 0.5001


def test_the_table_of_the_rgb_rule_follows_it():
    colours = from_rgb565(WORDS)
    by_rule, by_table = rgb_rule(colours), skin_model("rgb").classify(colours)
    assert (by_rule & by_table).sum() / (by_rule | by_table).sum() > 0.8


@pytest.mark.parametrize(("hue", "hue_step"), [((-20, 33), 7.5), ((170, 230), 15)])
def test_a_table_keeps_thresholds_to_within_a_step(hue, hue_step):
    def widened(steps):
        margin = np.array([-steps, steps])
        return HslThresholds(
            hue=hue + margin * hue_step, saturation=(0.3, 0.8) + margin / 16, lightness=(0.3, 0.6) + margin / 16
        )

    colours = from_rgb565(WORDS)
    by_table = SkinModel.compile(widened(0)).classify(colours)
    assert by_table[widened(-1)(colours)].all()
    assert not by_table[~widened(1)(colours)].any()


@pytest.mark.parametrize("name", SKIN_MODELS)
def test_each_model_tells_skin_from_sky_grass_and_white(name):
    colours = np.array([(200, 150, 120), (90, 150, 230), (60, 160, 50), (255, 255, 255)], np.uint8)
    assert skin_model(name).classify(colours).tolist() == [True, False, False, False]


def test_the_default_takes_dark_skin_and_no_grey():
    assert skin_model().classify(np.array([(70, 45, 35), (45, 30, 24), (245, 210, 190)], np.uint8)).all()
    assert not skin_model().classify(np.arange(256, dtype=np.uint8)[:, None].repeat(3, axis=1)).any()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: skin_model("ycbcr"), "hsl, rgb, histogram, bayes, gaussian, not 'ycbcr'"),
        (lambda: HslThresholds(saturation=(20, 80)), "saturation"),
        (lambda: HslThresholds(hue=(350, 20)), "rising"),
        (lambda: SkinModel(b"short"), "1024 bytes"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(FfpError, match=message):
        make()
