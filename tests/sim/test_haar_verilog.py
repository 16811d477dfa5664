from hdl.haar import HaarCore
from sim.testbenches.cocotb_runner import run_cocotb
from sim.testbenches.core_bench import CoreHarness
from sim.testbenches.haar_cases import SMALL_SCRATCH, SMALL_SIZES


def test_verilog_equals_the_scan(tmp_path):
    harness = CoreHarness(HaarCore(SMALL_SIZES, SMALL_SCRATCH), SMALL_SCRATCH)
    assert run_cocotb(harness, "haar", tmp_path) == ["hits_equal_the_scan"]
