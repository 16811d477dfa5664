"""The whole sensor, at its pins, under faults. `python -m bench.sensor --faults` prints the long run's counts."""

import numpy as np
import pytest

from sim.faults import camera, frames
from sim.faults.campaign import FAULTS, THOUSAND, small_judge, survived


@pytest.fixture(scope="module")
def judge():
    return small_judge(seed=0)


@pytest.mark.parametrize("place", ["I2C", "camera", "flash"])
def test_one_fault_of_each_kind_gives_no_wrong_face_and_no_hang(judge, place):
    faults, results = tuple(fault for fault in FAULTS if fault.place == place), judge.results
    assert set(survived(judge, faults, seed=1)) == set(faults)
    assert judge.results > results


def test_the_judge_notices_wrong_pixels(judge):
    def unannounced(pins, rng):
        return frames.data_glitch(pins, rng) ^ 0x40

    with pytest.raises(AssertionError, match="a wrong face"):
        camera.in_frame(unannounced, judge, np.random.default_rng(0))


@pytest.mark.slow
def test_a_thousand_faults_give_no_wrong_face_and_no_hang():
    assert len(list(survived(small_judge(seed=2), THOUSAND, seed=2))) == 1000
