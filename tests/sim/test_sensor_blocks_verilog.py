import pytest

from sim.testbenches.cocotb_runner import run_cocotb
from sim.testbenches.ports import PortHarness
from sim.testbenches.sensor_block_cases import BLOCKS

QUICK = ("supervisor",)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in BLOCKS]
)
def test_the_verilog_passes_the_blocks_scenario(name, tmp_path):
    harness = PortHarness(BLOCKS[name][0]())
    assert run_cocotb(harness, "sensor_blocks", tmp_path, {"BLOCK": name}) == ["behaves_as_in_its_scenario"]
