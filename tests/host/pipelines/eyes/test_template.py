import numpy as np
import pytest

from ffp.errors import FfpError
from ffp.model_file import save_model
from host.pipelines.eyes.template import NOISE_ENERGY, SIDE, features, load_template


def test_the_error_is_the_squared_distance_between_unit_vectors():
    template = load_template()
    responses = np.random.default_rng(0).integers(-128, 128, (SIDE + 2, SIDE + 5, 4)).astype(np.int8)
    errors = template.errors(responses)
    assert errors.shape == (2, 3, 6)
    for eye, y, x in np.ndindex(errors.shape):
        window = features(responses)[y : y + SIDE, x : x + SIDE].astype(float)
        window = np.append(window, NOISE_ENERGY**0.5)
        pattern = np.append(template.patterns[eye], 0.0)
        difference = window / np.linalg.norm(window) - pattern / np.linalg.norm(pattern)
        assert errors[eye, y, x] == pytest.approx(difference @ difference)


def test_the_right_eye_is_the_left_one_in_a_mirror():
    template = load_template()
    grey = np.random.default_rng(1).integers(0, 256, (30, 40), np.uint8)
    plain, mirrored = (template.log_odds(template.bank.apply(image)) for image in (grey, grey[:, ::-1]))
    assert np.abs(plain[0] - mirrored[1, :, ::-1]).max() < 0.3 < np.abs(plain[0] - mirrored[0, :, ::-1]).max()


def test_a_template_survives_its_file_and_another_model_is_refused(tmp_path):
    template = load_template()
    save_model(template.as_model(), tmp_path / "copy.ffp")
    copy = load_template(tmp_path / "copy.ffp")
    assert np.array_equal(copy.patterns, template.patterns)
    assert (copy.bank, copy.even_error, copy.steepness) == (template.bank, template.even_error, template.steepness)
    with pytest.raises(FfpError, match="default: not an eye template"):
        load_template("default")
