"""The driver and the self-test on boards whose frame memory is smaller than the map."""

from dataclasses import replace

import numpy as np
import pytest

from boards import load_board
from ffp.detector.file import DEFAULT_DETECTOR, load_detector
from ffp.haar.xml import load_cascade
from ffp.model_file import load_model
from ffp.skin import SizedSearch, skin_model
from hdl.design import design_for, least_frame_words
from host.devices.board.device import Board
from host.devices.board.selftest import SelfTest
from host.devices.device import Frame
from host.devices.model import MODEL, ModelDevice
from host.images import read_image
from host.sample import PHOTO
from sim.board.virtual_board import VirtualBoard

pytestmark = pytest.mark.slow

DETECTOR, BASE = load_detector(DEFAULT_DETECTOR), load_board("de0nano")


@pytest.fixture(params=["block RAM", "8 MB of 32 bits", "4 MB of 16 bits"])
def virtual(request):
    if request.param == "block RAM":
        board = replace(BASE, sdram={}, frame_words=least_frame_words(BASE))
    else:
        bits = 32 if "32" in request.param else 16
        board = replace(BASE, sdram={**BASE.sdram, "data_bits": bits, "rows": 2048, "columns": 256})
    return VirtualBoard.of(design_for(board))


def test_the_self_test_passes(virtual):
    frame, network = Frame.of(read_image(PHOTO)), load_model("default").classifier
    outcomes = list(SelfTest(virtual, "sim", None, frame, load_cascade(), network, DETECTOR).run())
    assert {outcome.verdict for outcome in outcomes} == {"ok"}, outcomes


def test_a_frame_that_is_too_large_goes_to_the_model_with_the_reason(virtual):
    result = Board(virtual, "sim").find_faces(Frame(np.zeros((800, 900), np.uint8)), DETECTOR, DETECTOR.threshold)
    assert result.ran_on == MODEL
    assert "a picture of 900x800 would take 720,000 bytes, but the frame store has room for" in result.fallback


def test_the_colour_is_sent_again_after_the_detector_has_used_its_words(virtual):
    board, frame = Board(virtual, "sim"), Frame.of(read_image(PHOTO)[::4, ::4].copy())
    expected = ModelDevice().find_skin(frame, SizedSearch(), skin_model()).values.cells
    for _ in range(2):
        result = board.find_skin(frame, SizedSearch(), skin_model())
        assert (result.ran_on, result.values.cells.tolist()) == ("sim", expected.tolist())
        assert board.find_faces(frame, DETECTOR, DETECTOR.threshold).ran_on == "sim"
