from ffp.skin.job import SkinSizes
from hdl.skin import SkinCore
from sim.testbenches.cocotb_runner import run_cocotb
from sim.testbenches.core_bench import CoreHarness


def test_verilog_equals_the_search(tmp_path):
    assert run_cocotb(CoreHarness(SkinCore(SkinSizes())), "skin", tmp_path) == ["cells_and_regions_equal_the_search"]
