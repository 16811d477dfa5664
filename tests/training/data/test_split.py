import numpy as np
import pytest

from ffp.errors import FfpError
from training.cli import PERSON_PATTERN
from training.data.split import hold_out, near_copies, people_of
from training.dataset import Dataset


def named(labels, names=None):
    return Dataset.of_classes(np.zeros((len(labels), 1, 1), np.uint8), np.array(labels), "abc", names)


def test_each_class_gives_its_share_and_keeps_an_example():
    dataset = named([0] * 50 + [1] * 10 + [2])
    assert np.bincount(dataset.labels[hold_out(dataset, 0.6, np.random.default_rng(0))]).tolist() == [30, 6]


@pytest.mark.parametrize("seed", range(5))
def test_no_person_is_on_both_sides_and_no_class_is_lost(seed):
    dataset, people = named([0, 1] * 20 + [2]), np.arange(41) % 8
    held = hold_out(dataset, 0.5, np.random.default_rng(seed), people)
    assert held.sum() >= 20
    assert not set(people[held]) & set(people[~held])
    assert not held[-1]


def test_one_person_a_class_cannot_be_split():
    with pytest.raises(FfpError, match="at least two people"):
        hold_out(named([0, 0, 1, 1]), 0.2, np.random.default_rng(0), np.array([1, 1, 2, 2]))


def test_people_come_from_folders_names_or_a_pattern():
    dataset = named([0, 0, 1], ["a/s_1/x_7.png", "a/s2_8.png", "b/s3-9.png"])
    assert people_of(dataset, PERSON_PATTERN).tolist() == ["s_1", "s2", "s3"]
    assert people_of(dataset, r"(\d)\.png").tolist() == ["7", "8", "9"]
    for pattern, message in (("x_", "s2_8.png: .*finds no person"), ("(", "not a regular expression")):
        with pytest.raises(FfpError, match=message):
            people_of(dataset, pattern)


def test_near_copies_survive_brightness_noise_and_a_mirror():
    rng = np.random.default_rng(0)
    pictures = rng.integers(40, 200, (20, 8, 8)).repeat(6, axis=1).repeat(6, axis=2)
    probes = np.array(
        [pictures[3] // 2 + 50, pictures[7] + rng.integers(0, 30, (48, 48)), pictures[9, :, ::-1], pictures[19]]
    )
    assert near_copies(probes.astype(np.uint8), pictures[:19].astype(np.uint8)).tolist() == [3, 7, 9, -1]


def test_balance_evens_out_the_classes():
    dataset = named([0] * 16 + [1] * 4 + [2])
    assert np.bincount(dataset.labels, dataset.chances(1)) == pytest.approx([1 / 3] * 3)
    assert np.bincount(dataset.labels, dataset.chances(0.5)) == pytest.approx(np.array([4, 2, 1]) / 7)
