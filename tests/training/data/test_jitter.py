import numpy as np

from ffp.heads import EYES
from training.data.jitter import Jitter
from training.dataset import Dataset


def test_no_jitter_changes_nothing(shapes):
    dataset = shapes(6, 25, 31)
    crops, targets = Jitter().apply(dataset, np.random.default_rng(0))
    assert np.array_equal(crops, dataset.inputs)
    assert np.array_equal(targets, dataset.targets)


def test_eye_targets_follow_the_eyes():
    images = np.zeros((50, 48, 48), np.uint8)
    images[:, 18:22, 12:16] = images[:, 21:25, 31:35] = 255
    offsets = (np.array([14, 20, 33, 23]) / 48 - [0.31, 0.39, 0.69, 0.39]) * 8
    dataset = Dataset.of_classes(images, np.zeros(50, int), ["face"]).with_head(EYES, np.tile(offsets, (50, 1)))
    jitter = Jitter(shift=0.03, zoom=0.07, stretch=0.05, roll=0.15, mirror=True)
    crops, targets = jitter.apply(dataset, np.random.default_rng(0))
    places = (targets[:, 1:] / 8 + [0.31, 0.39, 0.69, 0.39]) * 48
    y, x = np.mgrid[:48, :48] + 0.5
    assert places.std(axis=0).min() > 1
    for crop, place in zip(crops, places, strict=True):
        left = x < (place[0] + place[2]) / 2
        centres = [np.average(axis, weights=crop * side) for side in (left, ~left) for axis in (x, y)]
        assert np.abs(centres - place).max() < 0.15
