from sim.testbenches.cocotb_runner import run_cocotb
from sim.testbenches.video import CLOCK_HZ, SCREEN
from sim.testbenches.video_cases import VideoHarness


def test_the_verilog_shows_a_report_across_two_clocks(tmp_path):
    assert run_cocotb(VideoHarness(SCREEN, CLOCK_HZ, hogs=0), "video", tmp_path) == ["shows_a_report"]
