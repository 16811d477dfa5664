import pytest

from ffp.errors import FfpError
from sim.testbenches.cocotb_runner import run_cocotb
from sim.testbenches.core_bench import CoreError, CoreHarness, simulate
from sim.testbenches.echo import echoes
from sim.testbenches.echo_core import JOB, EchoCore


def test_runs_jobs_in_amaranth():
    simulate(CoreHarness(EchoCore()), echoes)


def test_runs_jobs_in_cocotb(tmp_path):
    assert run_cocotb(CoreHarness(EchoCore()), "echo", tmp_path, {"EXPECTED_ADDEND": "3"}) == ["echoes_in_verilog"]


def test_a_failing_testbench_raises(tmp_path):
    with pytest.raises(FfpError, match="echo"):
        run_cocotb(CoreHarness(EchoCore()), "echo", tmp_path, {"EXPECTED_ADDEND": "4"})


def test_a_job_that_does_not_end_raises():
    with pytest.raises(CoreError, match="did not end"):
        simulate(CoreHarness(EchoCore()), lambda bench: bench.run(JOB.to_bytes(address=0, words=100), limit=50))
