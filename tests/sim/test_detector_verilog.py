from sim.testbenches.cocotb_runner import run_cocotb
from sim.testbenches.detector_cases import harness


def test_the_verilog_equals_the_model(tmp_path):
    assert run_cocotb(harness(), "detector", tmp_path) == ["finds_and_classifies"]
