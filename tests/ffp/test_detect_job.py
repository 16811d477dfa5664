"""What a detect job refuses. tests/hdl/detector runs those that it accepts."""

import pytest

from ffp.detector import Detector
from ffp.detector.job import DetectJob
from ffp.engine import NetworkSizes, compile_network
from ffp.errors import FfpError
from ffp.scratch import ScratchSizes
from sim.testbenches.detector_cases import proposer_with, random_check
from sim.testbenches.network_cases import RandomNetwork

BUILD = NetworkSizes(), ScratchSizes()


def detect_job(shape=(240, 320), strides=(8,), region=(0, 0, 1, 1), threshold=0, expression=None):
    check = random_check(0, 8, 8, region)
    return DetectJob(
        detector=Detector(proposer=proposer_with(strides), check=check, candidate_score=0, threshold=0),
        frame_shape=shape,
        threshold=threshold,
        proposer_entry=0,
        check=compile_network(check, *BUILD),
        expression=expression and compile_network(expression, *BUILD),
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shape": (2000, 2000)}, "does not fit a slot"),
        ({"shape": (7, 100)}, "shorter side"),
        ({"threshold": 256}, "threshold"),
        ({"shape": (8, 1030), "strides": (2,)}, "cells in a row"),
        ({"shape": (800, 800), "strides": (4,)}, "cells in the proposer's maps"),
        ({"strides": (64,), "region": (-0.5, -0.5, 2, 2)}, "too far outside"),
        ({"expression": RandomNetwork(0, (1, 1, 4)).weighted(2).network()}, "raw vector"),
    ],
)
def test_refuses_what_the_gateware_would_get_wrong(settings, message):
    with pytest.raises(FfpError, match=message):
        detect_job(**settings)


def test_has_no_expressions_unless_asked():
    with pytest.raises(FfpError, match="no expression network"):
        detect_job().expressions(bytes(3))
