from hdl.gabor import GaborCore
from sim.testbenches.cocotb_runner import run_cocotb
from sim.testbenches.core_bench import CoreHarness
from sim.testbenches.gabor_cases import SMALL_SIZES


def test_verilog_equals_the_bank(tmp_path):
    assert run_cocotb(CoreHarness(GaborCore(SMALL_SIZES)), "gabor", tmp_path) == ["responses_equal_the_bank"]
