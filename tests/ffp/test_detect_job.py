"""What a detect job refuses. tests/hdl/detector runs those that it accepts."""

import pytest

from ffp.crop import Preprocessing
from ffp.detector import Detector
from ffp.detector.job import DetectJob
from ffp.engine import NetworkSizes, compile_network
from ffp.errors import FfpError
from ffp.scratch import ScratchSizes
from sim.testbenches.detector_cases import proposer_with, random_check
from sim.testbenches.network_cases import RandomNetwork, random_proposer

BUILD = NetworkSizes(), ScratchSizes()


def detect_job(shape=(240, 320), strides=(8,), region=(0, 0, 1, 1), threshold=0, expression=None, proposer=None):
    check, proposer = random_check(0, 8, 8, region), proposer or proposer_with(strides)
    return DetectJob(
        detector=Detector(proposer=proposer, check=check, candidate_score=0, threshold=0),
        frame_shape=shape,
        threshold=threshold,
        proposer_entry=0,
        check=compile_network(check, *BUILD),
        expression=expression and compile_network(expression, *BUILD),
    )


def layer(window, stride, padding):
    return {"channels": 2, "window": window, "stride": stride, "padding": padding}


def expression_network(side):
    return RandomNetwork(0, (8, side, 1), Preprocessing()).weighted(2).network()


FIRST, HALVING = layer((4, 2), (4, 2), (0, 0, 3, 1)), layer((2, 2), (2, 2), (0, 0, 1, 1))
WIDENING = layer((1, 2), (1, 1), (0, 1, 0, 1))  # by one column


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shape": (2000, 2000)}, "does not fit a slot"),
        ({"shape": (7, 100)}, "shorter side"),
        ({"threshold": 256}, "threshold"),
        ({"shape": (8, 1030), "strides": (2,)}, "cells in a row"),
        ({"shape": (8, 2047), "proposer": random_proposer(0, [FIRST], [WIDENING])}, "cells in a row"),
        ({"shape": (8, 2047), "proposer": random_proposer(0, [FIRST, HALVING, WIDENING])}, "last cell"),
        ({"expression": expression_network(65)}, "side of the expression network's input"),
        ({"shape": (800, 800), "strides": (4,)}, "cells in the proposer's maps"),
        ({"strides": (64,), "region": (-0.5, -0.5, 2, 2)}, "too far outside"),
        ({"expression": RandomNetwork(0, (1, 1, 4)).weighted(2).network()}, "raw vector"),
    ],
)
def test_refuses_what_the_gateware_would_get_wrong(settings, message):
    with pytest.raises(FfpError, match=message):
        detect_job(**settings)


def test_takes_the_widest_frame_and_the_largest_expression_network():
    assert detect_job((8, 2047), strides=(4, 8), expression=expression_network(64)).settings


def test_has_no_expressions_unless_asked():
    with pytest.raises(FfpError, match="no expression network"):
        detect_job().expressions(bytes(3))
