"""The Verilog of the detector core and its network core, against the model."""

from typing import Any

import cocotb

from sim.testbenches.core_bench import cocotb_bench
from sim.testbenches.detector_cases import check_detect


@cocotb.test()
async def finds_and_classifies(dut: Any) -> None:
    faces, _ = await check_detect(await cocotb_bench(dut), seed=1, shape=(8, 12), candidates=1)
    assert faces
