"""The video path's Verilog, with a pixel clock that is unrelated to the system's."""

from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock

from ffp.video import Screen, label_table
from sim.chips.monitor import pictures
from sim.testbenches.video_cases import (
    SMALL_TIMING,
    frame_in,
    random_report,
    report_drives,
    table_drives,
)

SCREEN, CLOCK_HZ = Screen(timing=SMALL_TIMING), 48_000_000
NAMES, SLOT = ("joy", "Fear"), 2


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def shows_a_report(dut: Any) -> None:
    report = random_report(np.random.default_rng(0), (SCREEN.width, SCREEN.height), 2, len(NAMES))
    dut.rst.value = dut.video_rst.value = dut.drive.value = 0
    Clock(dut.clk, 20_834, "ps", impl="gpi").start(start_high=False)
    Clock(dut.video_clk, 39_682, "ps", impl="gpi").start(start_high=False)
    for driven in (*table_drives(label_table(NAMES)), *report_drives(report, SLOT), 0):
        dut.drive.value = driven
        await dut.clk.rising_edge
    samples = []
    for _ in range(2 * SMALL_TIMING.frame_clocks):
        await dut.video_clk.falling_edge
        samples.append(int(dut.watch.value))
    (picture,) = pictures(np.array(samples), SCREEN)
    assert np.array_equal(picture, SCREEN.draw(report, frame_in(SLOT, report.size), NAMES))
