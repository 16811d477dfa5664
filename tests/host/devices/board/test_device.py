"""The driver on the virtual DE0-Nano, against the model."""

import numpy as np
import pytest

from boards import load_board
from ffp import frame_store
from ffp.crop import Crop, Preprocessing
from ffp.errors import FfpError
from ffp.haar.levels import pyramid_levels
from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from ffp.model_file import load_model
from hdl.design import design_for
from host import Analyzer
from host.devices.board.device import Board, open_board
from host.devices.device import Frame
from host.devices.model import ModelDevice
from sim.board.cables import Cable, NoisyCable, TimedAdapter
from sim.board.virtual_board import VirtualBoard
from sim.testbenches.haar_cases import random_cascade, random_frame
from sim.testbenches.network_cases import RandomNetwork

MODEL, TINY, FACES = load_model("default"), load_model("tiny"), load_cascade(DEFAULT_CASCADE)
CASCADE = random_cascade(np.random.default_rng(1), (12, 10), [3, 8, 20])
NETWORK = RandomNetwork(1, (12, 12, 1), Preprocessing()).weighted(4, (3, 3), clamp=(0, 255)).weighted(6).network()
SMALL_TALK = 200  # bytes: more than a few jobs take, and less than any upload here


def frame_of(seed, width=61, height=47):
    return Frame(random_frame(np.random.default_rng(seed), width, height))


def check_detect(board, frame, cascade=CASCADE, ran_on="sim", min_size=0):
    levels = pyramid_levels(*frame.grey.shape[::-1], cascade.window, 1.4, min_size)
    result = board.detect(frame, cascade, levels)
    np.testing.assert_array_equal(result.values, ModelDevice().detect(frame, cascade, levels).values, strict=True)
    assert (result.ran_on, bool(result.cycles)) == (ran_on, ran_on == "sim")
    assert len(result.values)
    return result


def check_classify(board, frame, network=NETWORK, ran_on="sim", boxes=((3, 2, 40, 40), (-9, 20, 30, 35))):
    crops = [Crop.of_box(box, network.input_shape[1], network.input_shape[0]) for box in boxes]
    result = board.classify(frame, network, crops)
    np.testing.assert_array_equal(result.values, ModelDevice().classify(frame, network, crops).values, strict=True)
    assert result.ran_on == ran_on
    return result


def test_opens_the_virtual_board_and_runs_the_rom_with_no_upload():
    board = open_board("sim", load_board("icebreaker"), None, TINY, FACES)
    cable = board.link.transport = Cable(board.link.transport)
    board.link.disconnect()
    frame = frame_of(0)
    assert check_classify(board, frame, TINY.classifier).cycles > 10_000
    assert 0 < cable.written - 2 * np.prod(TINY.classifier.input_shape) < 1000
    assert check_classify(board, frame, TINY.classifier, boxes=[]).cycles == 0
    board.close()


def test_nothing_crosses_the_link_twice_even_for_a_new_host(virtual):
    cable, frame = Cable(virtual), frame_of(1)
    board = Board(cable, "sim")
    check_detect(board, frame), check_classify(board, frame)
    cable.written = 0
    check_detect(board, frame), check_classify(board, frame)
    assert cable.written < SMALL_TALK

    board = Board(cable, "sim")
    cable.written = 0
    check_detect(board, frame), check_classify(board, frame)
    assert cable.written < frame.grey.size * 1.05 + SMALL_TALK


def test_frames_outnumber_the_slots(virtual):
    board, frames = Board(virtual, "sim"), [frame_of(seed) for seed in range(frame_store.SLOTS + 2)]
    for frame in frames + frames[::-1]:
        check_classify(board, frame)


def test_a_reset_does_not_bring_back_the_rom():
    virtual = VirtualBoard.of(design_for(load_board("icebreaker"), model=TINY))
    board, frame = Board(virtual, "sim"), frame_of(2)
    check_classify(board, frame)
    virtual.reset()
    check_classify(board, frame, TINY.classifier)


def test_a_reset_between_stages_is_survived(virtual):
    board, frame = Board(virtual, "sim"), frame_of(2)
    check_classify(board, frame), check_detect(board, frame)
    virtual.reset()
    check_classify(board, frame), check_detect(board, frame)


def test_several_networks_stay_at_hand_and_may_be_far_larger_than_the_chip(virtual):
    large = RandomNetwork(0, (32, 32, 1), Preprocessing()).weighted(140).network()
    cable, frame = Cable(virtual), frame_of(2)
    board = Board(cable, "sim")
    for _ in range(2):
        cable.written = 0
        for network in (NETWORK, large, MODEL.classifier):
            check_classify(board, frame, network, boxes=[(3, 2, 40, 40)])
    assert cable.written < SMALL_TALK


def test_a_power_cycle_between_stages_is_survived(virtual):
    cable, frame = Cable(virtual), frame_of(3)
    board = Board(cable, "sim")
    check_detect(board, frame), check_classify(board, frame)
    cable.inner = VirtualBoard.of(design_for(load_board("de0nano"), model=MODEL, cascade=FACES))
    check_classify(board, frame), check_detect(board, frame)


def test_an_upload_that_was_cut_short_is_not_trusted(virtual):
    class Killed(Cable):
        limit = None

        def read(self, timeout):
            if self.limit and self.written > self.limit:
                self.limit = None
                self.inner.wait(20_000)
                raise KeyboardInterrupt
            return super().read(timeout)

    cable, frame = Killed(virtual), frame_of(4)
    board = Board(cable, "sim")
    check_detect(board, frame)
    cable.limit = cable.written + 5000
    with pytest.raises(KeyboardInterrupt):
        check_detect(board, frame, FACES)
    check_detect(board, frame)


@pytest.mark.parametrize("check", [check_detect, check_classify])
def test_a_job_stopped_at_any_clock_leaves_nothing_behind(check_with_stops, check):
    check_with_stops(check, frame_of(8, 40, 30))


def test_faults_change_neither_values_nor_much_of_the_cycles(virtual):
    cable = NoisyCable(virtual, rate=0)
    board = Board(cable, "sim")
    clean = check_detect(board, frame_of(0, 40, 30)).cycles
    cable.rate = 1 / 2000
    while cable.faults < 40:
        frame = frame_of(0, 40, 30)
        assert check_detect(board, frame).cycles == pytest.approx(clean, rel=0.05)
        check_classify(board, frame)


def test_a_frame_too_large_to_store_is_scanned_in_tiles(virtual):
    grey = frame_of(5, 210, 12).grey.repeat(10, axis=0).repeat(10, axis=1)
    assert not frame_store.fits(*grey.shape[::-1])
    check_detect(Board(virtual, "sim"), Frame(grey), min_size=70)


def test_what_does_not_fit_its_core_runs_on_the_model(virtual):
    board, frame = Board(virtual, "sim"), frame_of(6)
    cascade = random_cascade(np.random.default_rng(0), (40, 40), [2])
    network = RandomNetwork(0, (48, 48, 1), Preprocessing()).weighted(40, (1, 1)).network()
    assert "40x40" in check_detect(board, frame, cascade, ran_on="model").fallback
    assert "scratch memory" in check_classify(board, frame, network, ran_on="model").fallback
    assert check_classify(board, frame).fallback is None


def test_a_stage_with_no_core_runs_on_the_model(echo_board):
    board, frame = Board(echo_board(), "sim"), frame_of(7)
    assert check_detect(board, frame, ran_on="model").fallback == "this build has no haar core"
    assert check_classify(board, frame, ran_on="model").fallback == "this build has no network core"


def test_the_icebreaker_runs_the_network_on_pixels_that_the_host_crops():
    tiny, frame = load_model("tiny"), frame_of(0, 400, 300)
    board = open_board("sim", load_board("icebreaker"), None, tiny, FACES)
    cable = board.link.transport = Cable(board.link.transport)
    board.link.disconnect()
    check_detect(board, frame, ran_on="model")
    cycles = check_classify(board, frame, tiny.classifier, boxes=[(3, 2, 40, 40), (-9, 20, 390, 280)]).cycles
    assert cycles / 2 / board.info.clock_hz < 0.010
    assert cable.written < 2 * 48 * 48 + 1000
    assert check_classify(board, frame, tiny.classifier, boxes=[]).cycles == 0
    check_classify(board, frame, MODEL.classifier, ran_on="model")

    rng, model = np.random.default_rng(0), ModelDevice()
    dense = RandomNetwork(2, (1, 1, 12)).weighted(5).network()
    for stage, arguments in (
        (
            "slide",
            (
                RandomNetwork(3, (4, 4, 1), Preprocessing()).weighted(3).network(),
                rng.integers(256, size=(3, 7, 9), dtype=np.uint8),
            ),
        ),
        ("infer", (dense, rng.integers(-128, 128, (3, 1, 1, 12)))),
    ):
        ours, models = (getattr(device, stage)(*arguments) for device in (board, model))
        assert (ours.values.tolist(), ours.ran_on) == (models.values.tolist(), "sim")

    noisy = NoisyCable(cable.inner, rate=1 / 3000)
    board, odd = Board(noisy, "sim"), RandomNetwork(1, (7, 9, 1), Preprocessing()).weighted(6).network()
    while noisy.faults < 10:
        check_classify(board, frame, odd, boxes=[(at, at, 30, 30) for at in range(2 * frame_store.SLOTS)])


def overlapped(board, frames):
    board.expect(frames[0])
    for frame, following in zip(frames, [*frames[1:], None], strict=True):
        if following:
            board.expect(following)
        check_detect(board, frame, min_size=frame.grey.shape[0] // 2), check_classify(board, frame)


def test_the_next_frame_keeps_the_line_busy(virtual):
    adapter = TimedAdapter(virtual, latency=0.016)
    board = Board(adapter, "sim")
    overlapped(board, [frame_of(0, 320, 240)])
    start, adapter.written = adapter.now, 0
    overlapped(board, [frame_of(seed, 320, 240) for seed in range(4)])
    line_bytes = (adapter.now - start) * adapter.baud / 10
    assert 0.9 * line_bytes < 4 * 320 * 240 < adapter.written < min(line_bytes, 1.04 * 4 * 320 * 240)


def test_frames_sent_ahead_survive_faults_and_losing_their_slots(virtual):
    cable = NoisyCable(TimedAdapter(virtual, latency=0.001), rate=0)
    board = Board(cable, "sim")
    cable.rate = 1 / 4000
    overlapped(board, [frame_of(seed) for seed in range(16)])
    assert cable.faults > 8
    frames = [frame_of(seed) for seed in range(frame_store.SLOTS + 2)]
    for frame in frames:
        board.expect(frame)
    for frame in frames:
        check_classify(board, frame)


def test_an_unknown_board_is_named():
    with pytest.raises(FfpError, match="de1: no such board"):
        Analyzer("sim", board="de1")
