"""What the whole-frame compiler accepts, refuses and predicts. tests/hdl/network runs its programs."""

import pytest

from ffp.detector.file import load_detector
from ffp.engine import NetworkSizes, compile_proposer
from ffp.errors import FfpError
from ffp.scratch import ScratchSizes
from sim.testbenches.network_cases import random_proposer
from training.budget import Budget

DETECTOR = load_detector("neural")
FIRST = {"channels": 4, "window": (4, 2), "stride": (4, 2)}


def compiled(*branches, shape=(64, 64), sizes=NetworkSizes(), scratch=ScratchSizes(), **options):  # noqa: B008
    return compile_proposer(random_proposer(0, *branches), shape, sizes, scratch, **options)


@pytest.mark.parametrize(("board", "frames_a_second"), [("de0nano", 120), ("ulx3s-85f", 180)])
def test_a_shipped_board_has_time_for_the_proposer_and_a_crowd_s_checks(board, frames_a_second):
    checks, grouping = 13, 30_000  # as bench.detector_cycles counts them on the most crowded test frame
    proposer, check = Budget.of_board(board).detector_cycles(DETECTOR)
    assert 0 < check < proposer < 100e6 / frames_a_second - checks * check - grouping


def test_a_board_with_a_table_cannot_run_a_detector():
    with pytest.raises(FfpError, match=r"icebreaker board cannot run the detector: .* in a table"):
        Budget.of_board("icebreaker").detector_cycles(DETECTOR)


def test_the_strips_share_one_copy_of_the_weights():
    weights = sum(layer.weights.size for layer in DETECTOR.proposer.layers)
    assert len(compile_proposer(DETECTOR.proposer, (240, 320), NetworkSizes(), ScratchSizes()).image) < 1.5 * weights


@pytest.mark.parametrize("shape", [(8, 8), (9, 2047), (2047, 9), (241, 323), (512, 2047)])
def test_the_shipped_proposer_compiles_for_any_frame_at_much_the_same_cost_a_pixel(shape):
    program = compile_proposer(DETECTOR.proposer, shape, NetworkSizes(), ScratchSizes())
    assert program.cycles < 50_000 + 9 * max(shape[0], 32) * max(shape[1], 32)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: compiled([FIRST], shape=(7, 64)), "64x7 is too small"),
        (lambda: compiled([FIRST], shape=(2048, 64)), "does not fit a slot"),
        (lambda: compiled([FIRST], shape=(1024, 1024)), "maps take 1,048,576 bytes"),
        (lambda: compiled([FIRST], entry=16_381), "the SDRAM has room for"),
        (lambda: compiled([FIRST], sizes=NetworkSizes(watchdog_bits=10)), "allows 512"),
        (lambda: compiled([FIRST | {"window": (3, 2)}]), "layer 1 has a stride longer than its window"),
        (lambda: compiled([FIRST | {"padding": (4, 0, 0, 0)}]), "layer 1 has outputs that see only padding"),
        (
            lambda: compiled([FIRST], [{"channels": 4, "window": (2, 2), "stride": (2, 2)}], shape=(12, 16)),
            "layer 2 skips its last inputs",
        ),
        (
            lambda: compiled([FIRST | {"channels": 600}], scratch=ScratchSizes(rows=16)),
            "no strip of the frame fits this build's 512 bytes",
        ),
    ],
)
def test_says_what_it_cannot_run(attempt, message):
    with pytest.raises(FfpError, match=message):
        attempt()
