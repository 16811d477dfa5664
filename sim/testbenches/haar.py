"""The detector's Verilog against the scan in software, with a cascade of trees loaded into the running core."""

from typing import Any

import cocotb
import numpy as np

from ffp.haar.levels import pyramid_levels
from ffp.haar.scan import scan
from sim.testbenches.core_bench import cocotb_bench
from sim.testbenches.haar_cases import SMALL_SCRATCH, SMALL_SIZES, random_cascade, random_frame, scan_on_core


@cocotb.test()
async def hits_equal_the_scan(dut: Any) -> None:
    bench, rng = await cocotb_bench(dut), np.random.default_rng(7)
    for window, stages, nodes, (width, height) in (((10, 9), [3, 11, 2], 1, (41, 30)), ((6, 8), [1, 2], 5, (20, 21))):
        cascade, grey = random_cascade(rng, window, stages, nodes), random_frame(rng, width, height)
        levels = pyramid_levels(width, height, window, 1.5)
        hits = await scan_on_core(bench, grey, cascade, levels, SMALL_SIZES, SMALL_SCRATCH)
        assert hits.tolist() == scan(grey, cascade, levels).tolist() != []
