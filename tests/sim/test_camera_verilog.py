from sim.testbenches.camera_cases import CameraHarness
from sim.testbenches.cocotb_runner import run_cocotb


def test_the_verilog_stores_whole_frames_across_two_clocks(tmp_path):
    assert run_cocotb(CameraHarness(), "camera", tmp_path) == ["stores_whole_frames"]
