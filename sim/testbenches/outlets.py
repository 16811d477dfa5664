"""The Verilog of the sensor's outlets, under an I2C master that checks its timing."""

from typing import Any

import cocotb

from sim.testbenches.event_bench import EventHarness
from sim.testbenches.outlets_cases import OutletsBench, bus_faults, every_form, outlets_harness


def harness() -> EventHarness:
    """A slow clock and a short timeout keep the run short."""
    return outlets_harness(clock_mhz=48, timeout_ns=50_000)


@cocotb.test
async def gives_a_report_in_every_form(dut: Any) -> None:
    bench = OutletsBench(harness())
    await bench.run_in_cocotb(dut, every_form(bench, [1]))


@cocotb.test
async def recovers_from_faults_on_the_bus(dut: Any) -> None:
    bench = OutletsBench(harness())
    await bench.run_in_cocotb(dut, bus_faults(bench, 3, checked_bytes=6))
