from dataclasses import replace

import numpy as np
import pytest

from ffp.errors import FfpError
from ffp.heads import EYES
from ffp.network import Head
from training.architectures import Sketch
from training.dataset import Dataset
from training.evaluation import auc, class_numbers, evaluate
from training.heads import calibrated, with_heads

CLASSES = Head(name="classes", labels=("anger", "happy", "sad"))


def passing_on(*heads):
    """A network whose outputs are its inputs."""
    count = sum(len(head.labels) for head in heads)
    blank = Sketch((1, 1, count), None).network(heads)
    return replace(blank, layers=(replace(blank.layers[0], weights=np.eye(count, dtype=int)[:, None, None]),))


def test_scores_of_a_known_confusion():
    inputs = 100 * np.eye(3, dtype=np.int8)[[0, 0, 0, 1, 1, 2, 2]]
    dataset = Dataset.of_classes(inputs, np.array([1, 1, 1, 1, 0, 0, -1]), ["Happiness", "angry"])
    report = evaluate(passing_on(CLASSES), dataset, copies=np.arange(7) < 2)
    assert report.confusion.tolist() == [[3, 1, 0], [0, 1, 1], [0, 0, 0]]
    assert (report.accuracy, report.mean_recall) == pytest.approx((4 / 6, (3 / 4 + 1 / 2) / 2))
    assert report.calibration_error == pytest.approx(2 / 6, abs=0.01)
    assert report.without_near_copies.accuracy == 0.5
    with pytest.raises(FfpError, match="no class 'bored'"):
        evaluate(passing_on(CLASSES), Dataset.of_classes(inputs, np.zeros(7, int), ["bored"]))


def test_a_models_classes_may_be_spelt_otherwise():
    dataset = Dataset.of_classes(np.zeros((3, 1)), np.arange(3), ["anger", "happy", "sad"])
    assert class_numbers(dataset, ("Sad", "Happiness", "Angry", "sad")).tolist() == [2, 1, 3]


def test_the_worse_eye_decides():
    inputs = np.zeros((3, 7), np.int8)
    inputs[0, [3, 6]], inputs[1, 4] = 4, 5  # 4/128 and 5/128 of the crop, either side of a tenth of 0.38
    eyes = np.array([[0] * 4, [0] * 4, [np.nan] * 4])
    dataset = Dataset.of_classes(inputs, np.zeros(3, int), CLASSES.labels).with_head(EYES, eyes)
    assert evaluate(passing_on(CLASSES, EYES), dataset).eyes_within_tolerance == 0.5


def test_auc_halves_ties_and_skips_unknown_targets():
    assert auc(np.array([1, 2, 2, 3, 0]), np.array([0, 0.4, 0.5, 1, np.nan])) == 3.5 / 4
    assert auc(np.array([1, 2]), np.array([1, 1])) is None


def test_calibration_makes_timid_scores_honest():
    rng = np.random.default_rng(0)
    inputs = rng.integers(-16, 16, (3000, 3)).astype(np.int8)
    dataset = Dataset.of_classes(inputs, (inputs / 16 * 3 + rng.gumbel(size=inputs.shape)).argmax(1), CLASSES.labels)
    network = passing_on(CLASSES)
    before, after = evaluate(network, dataset), evaluate(calibrated(network, dataset), dataset)
    assert before.calibration_error > 0.15
    assert after.calibration_error < 0.03
    assert after.accuracy == pytest.approx(before.accuracy, abs=0.01)


def test_calibrating_a_faultless_network_costs_no_answer():
    rng = np.random.default_rng(0)
    labels, strength = rng.integers(3, size=300), np.where(np.arange(300) < 250, 120, 10)
    inputs = (np.where(labels[:, None] == np.arange(3), 1, -1) * strength[:, None]).astype(np.int8)
    dataset = Dataset.of_classes(inputs, labels, CLASSES.labels)
    assert evaluate(calibrated(passing_on(CLASSES), dataset), dataset).accuracy == 1


def test_new_heads_keep_the_outputs_that_they_share():
    network = with_heads(passing_on(CLASSES), [Head(name="classes", labels=("sad", "bored", "anger"))])
    assert network.run(np.array([[1, 2, 3]])).tolist() == [[3, 0, 1]]
