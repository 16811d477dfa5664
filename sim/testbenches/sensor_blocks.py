"""The Verilog of the sensor's block that the environment's BLOCK names."""

import os
from typing import Any

import cocotb

from sim.testbenches.core_bench import cocotb_bench
from sim.testbenches.ports import PortHarness, Ports
from sim.testbenches.sensor_block_cases import BLOCKS


@cocotb.test
async def behaves_as_in_its_scenario(dut: Any) -> None:
    block, scenario = BLOCKS[os.environ["BLOCK"]]
    await scenario(Ports(PortHarness(block()), await cocotb_bench(dut)))
