import cv2
import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from ffp.crop import Preprocessing
from ffp.errors import FfpError
from ffp.model_file import load_model
from ffp.network import Head
from host.identity.portrait import SIDE, network_inputs
from training.architectures import Sketch
from training.detector.photos import Mark, Photo
from training.identity import edges
from training.identity.contrast import contrasted, contrastive_loss, look_alikes
from training.identity.crowd import MIN_FACES, Crowd
from training.identity.fit import discriminants, features, fit_networks
from training.identity.portraits import crowd_portraits
from training.identity.retakes import retakes
from training.session import Session

EDGES = load_model("identity").networks["edges"]


def test_an_edge_shows_in_the_direction_of_its_bright_side_and_in_its_own_cells():
    portrait = np.zeros((SIDE, SIDE), np.uint8)
    portrait[:, SIDE // 2 :] = 200
    for picture, direction in ((portrait, 0), (portrait.T, 2), (portrait[:, ::-1], 4)):
        sums = features(EDGES, picture[None].copy()).reshape(EDGES.shapes[-2])
        assert sums[..., direction].any() and not sums[..., (direction + 4) % 8].any()
        assert not sums[:2, :2].any()


def test_the_shipped_edges_network_begins_with_the_fixed_layers():
    portraits = np.random.default_rng(0).integers(256, size=(3, SIDE, SIDE), dtype=np.uint8)
    first, second = edges.LAYERS
    expected = second.apply(first.apply(network_inputs(portraits, edges.INPUT_SHAPE)))
    np.testing.assert_array_equal(features(EDGES, portraits), expected.reshape(3, -1))


def test_discriminants_are_scikit_learns_with_a_variance_of_one():
    rng, labels = np.random.default_rng(0), np.arange(3000) % 100
    rows = (rng.normal(size=(100, 20))[labels] + rng.normal(size=(3000, 20))) @ rng.normal(size=(20, 20))
    means = rows.reshape(30, 100, 20).mean(axis=0)
    found, _ = discriminants(np.cov(rows.T, bias=True), np.cov((rows - means[labels]).T, bias=True), 8)
    expected = LinearDiscriminantAnalysis(solver="eigen").fit(rows, labels).scalings_[:, :8]
    np.testing.assert_allclose(np.abs(found.T), np.abs(expected / (rows @ expected).std(axis=0)), atol=1e-6)


def photos(count, facing=1.0):
    rng, mark = np.random.default_rng(0), Mark(40 + 40j, 70, eyes=(28 + 33j, 52 + 33j), facing=facing)
    patterns = rng.integers(256, size=(count, 12, 12), dtype=np.uint8)
    return [Photo("", cv2.resize(pattern, (80, 80), interpolation=cv2.INTER_CUBIC), (mark,)) for pattern in patterns]


def test_the_fitted_outputs_are_centred_and_tell_unseen_faces_apart():
    everyone, rng = photos(MIN_FACES + 50), np.random.default_rng(0)
    portraits = np.concatenate(crowd_portraits(everyone, rng))
    unseen = portraits[-100::2]
    for network in fit_networks(everyone[:MIN_FACES], Session(), steps=2).values():
        outputs = network.run(network_inputs(portraits[:-100], network.input_shape)).astype(float)
        assert np.abs(outputs.mean(axis=0)).max() < 8
        assert np.sqrt((outputs**2).sum(axis=1).mean()) == pytest.approx(330, rel=0.1)
        plain, shifted = (network.run(network_inputs(np.roll(unseen, by, 2), network.input_shape)) for by in (0, 1))
        assert ((plain.astype(float) @ shifted.T).argmax(axis=1) == np.arange(50)).all()


def test_a_group_is_retaken_under_the_same_conditions_and_each_time_under_others():
    head = Crowd.of(photos(MIN_FACES))[np.zeros(8, int)]
    first, second = retakes(head, 2, np.random.default_rng(0), group=4).astype(float)
    within, between, again = (np.abs(first[0] - other).mean() for other in (first[1], first[4], second[0]))
    assert 3 * within < min(between, again)


def test_look_alikes_are_drawn_together_and_nobody_twice():
    kinds = np.arange(1024) % 4
    crowd = Crowd(np.zeros((1024, 1, 1)), np.arange(1024) < 512)
    rows = look_alikes(crowd, np.eye(4, dtype=np.float32)[kinds], np.random.default_rng(0))
    groups = rows.reshape(-1, 8)
    assert len(set(rows)) == len(rows) and not np.ptp(kinds[groups], axis=1).any()
    assert crowd.whole[groups[1::2]].all() and not crowd.whole[groups[::2]].all()


def test_the_loss_is_least_when_partners_agree_and_all_others_differ():
    rows = torch.eye(64)
    paired, swapped, collapsed = (torch.cat([rows, other]) for other in (rows, rows.roll(1, 0), rows[[0] * 64]))
    assert contrastive_loss(paired) + 5 < min(contrastive_loss(swapped), contrastive_loss(collapsed))


def test_training_brings_two_retakes_of_a_face_together():
    crowd = Crowd.of(photos(MIN_FACES))
    sketch = Sketch((48, 48, 1), Preprocessing(normalise=False)).convolution(8, 6, stride=6)
    blank = sketch.network([Head(name="identity", labels=tuple(map(str, range(32))), kind="linear")])
    pairs = retakes(crowd[:200], 2, np.random.default_rng(1)).astype(np.int16).reshape(-1, 48, 48, 1)
    losses = []
    for steps in (1, 60):
        outputs = contrasted(blank, crowd, steps, Session()).run(pairs)
        losses.append(contrastive_loss(torch.tensor(outputs - outputs.mean(axis=0))))
    assert losses[1] < 0.8 * losses[0], losses


def test_turned_heads_do_not_count_towards_a_crowd():
    with pytest.raises(FfpError, match="the data has 3"):
        crowd_portraits(photos(3) + photos(MIN_FACES, facing=0.2), np.random.default_rng(0))
