"""The camera core's Verilog, with a pixel clock that is unrelated to the system's."""

from typing import Any

import cocotb
from cocotb.clock import Clock

from sim.testbenches.camera_cases import NoiseCamera, holds, take
from sim.testbenches.core_bench import cocotb_bench


async def play(dut: Any, camera: NoiseCamera) -> None:
    for pins in camera.pins():
        dut.video.value = pins
        await dut.pixel_clk.falling_edge


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def stores_whole_frames(dut: Any) -> None:
    camera, dut.pixel_rst.value = NoiseCamera(), 0
    Clock(dut.pixel_clk, 41_666, "ps").start(start_high=True)
    cocotb.start_soon(play(dut, camera))
    bench = await cocotb_bench(dut)
    await take(bench, 0)
    for slot in range(3):
        assert (await take(bench, slot + 1))["whole"]
        assert holds(bench, slot, camera.shown[-2])
