import pytest

from hdl.network import NetworkCore
from sim.testbenches.cocotb_runner import run_cocotb
from sim.testbenches.core_bench import CoreHarness
from sim.testbenches.network_cases import SCRATCH, SIZES, rom_program
from sim.testbenches.streaming import BUILD


def test_the_verilog_equals_the_model(tmp_path):
    harness = CoreHarness(NetworkCore(SIZES, SCRATCH, rom_program()), SCRATCH)
    assert run_cocotb(harness, "network", tmp_path) == ["runs_its_rom", "runs_loaded_programs"]


@pytest.mark.slow
def test_the_verilog_that_streams_equals_the_model(tmp_path):
    harness = CoreHarness(NetworkCore(*BUILD), BUILD[1])
    assert run_cocotb(harness, "streaming", tmp_path) == ["runs_a_proposer_and_then_a_crop"]
