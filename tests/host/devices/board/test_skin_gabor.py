"""The skin and Gabor stages on the virtual DE0-Nano, against the model."""

import numpy as np
import pytest

from boards import load_board
from ffp import frame_store
from ffp.crop import Crop
from ffp.gabor import GaborBank
from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from ffp.model_file import load_model
from ffp.skin import SKIN_MODELS, SizedSearch, skin_model
from hdl.design import design_for
from host.devices.board.device import Board
from host.devices.device import Frame
from host.devices.model import ModelDevice
from host.skin import HostFirst
from sim.board.cables import Cable
from sim.board.virtual_board import VirtualBoard
from sim.testbenches.skin_cases import blobs, contents, painted

MODEL, FACES, SEARCH = load_model("default"), load_cascade(DEFAULT_CASCADE), SizedSearch()
SMALL_TALK = 200  # bytes: more than a few jobs take, and less than any upload here


def frame_of(seed, width=91, height=67):
    rng = np.random.default_rng(seed)
    rgb = painted(rng, skin_model(), blobs(rng, width, height, 12))
    return Frame(rgb[..., 1].copy(), rgb)


def check_skin(board, frame, name="hsl", search=SEARCH, ran_on="sim"):
    result = board.find_skin(frame, search, skin_model(name))
    assert contents(result.values) == contents(search.run(frame.colour, skin_model(name)))
    assert (result.ran_on, bool(result.cycles)) == (ran_on, ran_on == "sim")
    assert len(result.values.probes)
    return result


def check_gabor(board, frame, size=(19, 14), ran_on="sim"):
    crop = Crop.of_box((5, -3, 70, 40), *size, roll=0.2)
    result = board.gabor(frame, crop, GaborBank())
    np.testing.assert_array_equal(result.values, ModelDevice().gabor(frame, crop, GaborBank()).values, strict=True)
    assert result.ran_on == ran_on
    return result


def classify(board, frame):
    crops = [Crop.of_box((20, 10, 30, 30), *MODEL.classifier.input_shape[1::-1])]
    expected = ModelDevice().classify(frame, MODEL.classifier, crops).values
    assert board.classify(frame, MODEL.classifier, crops).values.tolist() == expected.tolist()


def test_one_core_serves_every_skin_model(virtual):
    board, frames = Board(virtual, "sim"), [frame_of(0), frame_of(1, 40, 120)]
    for name in SKIN_MODELS:
        for frame in frames:
            check_skin(board, frame, name)


@pytest.mark.parametrize("size", [(11, 11), (131, 15), (30, 10)])
def test_gabor_patches_of_any_size(virtual, size):
    check_gabor(Board(virtual, "sim"), frame_of(2), size)


def test_the_gabor_core_s_cycles_do_not_depend_on_the_link(virtual):
    """The responses of up to four rows fit the board's queue, so nothing stalls the core. Those of 54 rows do not."""
    board, frame = Board(virtual, "sim"), frame_of(0)
    one, four, many = (check_gabor(board, frame, (64, 10 + rows)).cycles for rows in (1, 4, 54))
    assert many == pytest.approx(one + (four - one) / 3 * 53, rel=0.005)


def test_each_stage_sends_only_what_it_reads_and_only_once(virtual):
    cable, frame = Cable(virtual), frame_of(3)
    board = Board(cable, "sim")
    classify(board, frame_of(0))  # sends the network
    cable.written = 0
    classify(board, frame)
    assert cable.written < frame.grey.size * 1.05 + SMALL_TALK
    check_skin(board, frame)
    for _ in range(frame_store.SLOTS):
        cable.written = 0
        check_gabor(board, frame)
        assert cable.written < 20 * 14 + SMALL_TALK
    cable.written = 0
    check_skin(board, frame), classify(board, frame)
    assert cable.written < SMALL_TALK


def test_searching_on_the_host_first_spares_the_link(virtual):
    cable, frame = Cable(virtual), frame_of(4)
    device = HostFirst(Board(cable, "sim"))
    classify(device, frame_of(0))  # sends the network
    cable.written = 0
    check_skin(device, frame, ran_on="model"), check_gabor(device, frame), classify(device, frame)
    assert cable.written < 20 * 14 + 30 * 30 + 2 * SMALL_TALK


def test_a_skin_table_does_not_make_the_next_host_doubt_the_network(virtual):
    cable, frame = Cable(virtual), frame_of(5)
    classify(Board(cable, "sim"), frame)
    check_skin(Board(cable, "sim"), frame)
    board = Board(cable, "sim")
    cable.written = 0
    classify(board, frame)
    assert cable.written < frame.grey.size * 1.05 + SMALL_TALK


def test_a_power_cycle_between_searches_is_survived(virtual):
    cable, frame = Cable(virtual), frame_of(6)
    board = Board(cable, "sim")
    check_skin(board, frame)
    cable.inner = VirtualBoard.of(design_for(load_board("de0nano"), model=MODEL, cascade=FACES))
    check_skin(board, frame)


@pytest.mark.parametrize("check", [check_skin, check_gabor])
def test_a_job_stopped_at_any_clock_leaves_nothing_behind(check_with_stops, check):
    check_with_stops(check, frame_of(7))


def test_what_does_not_fit_its_core_runs_on_the_model(virtual):
    board, frame = Board(virtual, "sim"), frame_of(8)
    check_skin(board, frame, search=SizedSearch((32, 16, 8, 4, 2)), ran_on="model")
    check_gabor(board, frame, (2100, 12), ran_on="model")


def test_a_stage_with_no_core_runs_on_the_model(echo_board):
    board, frame = Board(echo_board(), "sim"), frame_of(9)
    check_skin(board, frame, ran_on="model"), check_gabor(board, frame, ran_on="model")


@pytest.mark.slow
@pytest.mark.parametrize(("width", "height"), [(2047, 512), (513, 2044)])
def test_the_largest_frames(virtual, width, height):
    found = check_skin(Board(virtual, "sim"), frame_of(10, width, height)).values
    assert max(max(x, y) for x, y, _, _ in found.cell_regions) > 255  # so a record's ninth bit is used
