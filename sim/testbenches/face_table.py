"""The face table's Verilog against its spec."""

from typing import Any

import cocotb

from sim.testbenches.event_bench import EventBench
from sim.testbenches.face_table_cases import broken_results, random_frames, random_tables, table_harness


@cocotb.test
async def reports_as_the_spec_does(dut: Any) -> None:
    bench = EventBench(table_harness())
    await bench.run_in_cocotb(dut, random_frames(bench, random_tables(), [0, 3, 6]))


@cocotb.test
async def reports_no_face_of_a_broken_result(dut: Any) -> None:
    bench = EventBench(table_harness())
    await bench.run_in_cocotb(dut, broken_results(bench, random_tables(), 2))
