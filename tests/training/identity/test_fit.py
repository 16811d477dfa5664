import cv2
import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from ffp.errors import FfpError
from ffp.model_file import load_model
from host.identity.portrait import SIDE, network_inputs
from training.detector.photos import Mark, Photo
from training.identity import edges
from training.identity.crowd import MIN_FACES, crowd_portraits
from training.identity.fit import discriminants, fit_network


def test_an_edge_shows_in_the_direction_of_its_bright_side_and_in_its_own_cells():
    portrait = np.zeros((SIDE, SIDE), np.uint8)
    portrait[:, SIDE // 2 :] = 200
    for picture, direction in ((portrait, 0), (portrait.T, 2), (portrait[:, ::-1], 4)):
        sums = edges.edge_sums(picture[None].copy()).reshape(edges.SHAPE)
        assert sums[..., direction].any() and not sums[..., (direction + 4) % 8].any()
        assert not sums[:2, :2].any()


def test_the_shipped_network_begins_with_the_fixed_layers():
    portraits = np.random.default_rng(0).integers(256, size=(3, SIDE, SIDE), dtype=np.uint8)
    shipped = load_model("identity").networks["identity"]
    found = shipped.run(network_inputs(portraits, shipped.input_shape), depth=2)
    np.testing.assert_array_equal(found, edges.edge_sums(portraits))


def test_discriminants_are_scikit_learns_with_a_variance_of_one():
    rng, labels = np.random.default_rng(0), np.arange(3000) % 100
    rows = (rng.normal(size=(100, 20))[labels] + rng.normal(size=(3000, 20))) @ rng.normal(size=(20, 20))
    means = rows.reshape(30, 100, 20).mean(axis=0)
    found = discriminants(np.cov(rows.T, bias=True), np.cov((rows - means[labels]).T, bias=True), 8)
    expected = LinearDiscriminantAnalysis(solver="eigen").fit(rows, labels).scalings_[:, :8]
    np.testing.assert_allclose(np.abs(found.T), np.abs(expected / (rows @ expected).std(axis=0)), atol=1e-6)


def photos(count, facing=1.0):
    rng, mark = np.random.default_rng(0), Mark(40 + 40j, 70, eyes=(28 + 33j, 52 + 33j), facing=facing)
    patterns = rng.integers(256, size=(count, 12, 12), dtype=np.uint8)
    return [Photo("", cv2.resize(pattern, (80, 80), interpolation=cv2.INTER_CUBIC), (mark,)) for pattern in patterns]


def test_the_fitted_outputs_are_centred_and_equally_wide_over_the_crowd():
    rng = np.random.default_rng(0)
    crowd = crowd_portraits(photos(MIN_FACES), rng)
    network = fit_network(crowd, rng)
    outputs = network.run(network_inputs(np.concatenate(crowd), network.input_shape))
    assert np.abs(outputs.mean(axis=0)).max() < 8
    np.testing.assert_allclose(outputs.std(axis=0), 24, rtol=0.05)


def test_turned_heads_do_not_count_towards_a_crowd():
    with pytest.raises(FfpError, match="the data has 3"):
        crowd_portraits(photos(3) + photos(MIN_FACES, facing=0.2), np.random.default_rng(0))
