import os

import numpy as np
import pytest
import scipy.fft
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bench import identity as bench
from host.identity.portrait import SIDE
from training.identity import dct
from training.identity.crowd import Crowd
from training.identity.fit import SELECTED, discriminants


def test_the_dct_layer_agrees_with_scipy_over_the_full_range():
    small = np.random.default_rng(0).integers(0, 256, (6, 32, 32), np.uint8)
    small[0], small[1], small[2] = 0, 255, np.arange(32) % 8 // 4 * 255
    blocks = small.reshape(-1, 4, 8, 4, 8).transpose(0, 1, 3, 2, 4) - 128.0
    expected = scipy.fft.dctn(blocks, axes=(3, 4), norm="ortho")[..., *np.transpose(dct.FREQUENCIES)] / 8
    found = dct.coefficients(small.repeat(SIDE // 32, axis=1).repeat(SIDE // 32, axis=2))
    np.testing.assert_allclose(found, expected.reshape(6, -1), atol=1.1)


def test_discriminants_are_scikit_learns_on_the_coefficients_with_the_best_ratios():
    rng, labels = np.random.default_rng(0), np.arange(3000) % 100
    useful = rng.permutation(240) < SELECTED
    rows = rng.normal(size=(100, 240))[labels] * useful + rng.normal(size=(3000, 240))
    rows[:, ~useful] *= 9  # large, but no help
    means = rows.reshape(30, 100, 240).mean(axis=0)
    found = discriminants(np.cov(means.T, bias=True), np.cov((rows - means[labels]).T, bias=True))
    assert not found[:, ~useful].any()
    expected = LinearDiscriminantAnalysis(solver="eigen").fit(rows[:, useful], labels).scalings_.T[: len(found)]
    np.testing.assert_allclose(np.abs(found[:, useful]), np.abs(expected), atol=1e-6)


def test_the_crowd_is_the_mean_and_spread_of_faces_and_their_mirror_images():
    face = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE), np.uint8)
    crowd, shipped = Crowd.fit(face[None]), Crowd.load()
    assert (crowd.mean.shape, crowd.axes.shape) == (shipped.mean.shape, shipped.axes.shape)
    assert np.linalg.matrix_rank(crowd.axes, tol=1e-3) == 1
    assert abs(crowd.axes[-1] @ crowd.mean) < 0.01 * np.linalg.norm(crowd.axes[-1]) * np.linalg.norm(crowd.mean)


@pytest.mark.skipif("FFP_DATA" not in os.environ, reason="FFP_DATA names no data folder")
def test_att_faces_meet_the_targets():
    portraits = np.array([[bench.portrait(image) for image in row] for row in bench.att_images()])
    assert bench.trial(portraits, 5, range(0))["nearest"] >= 0.95
    shares = bench.trial(portraits, 5, range(30, 40))
    assert shares["kept"] >= 0.8 and shares["strangers named"] <= 0.05
