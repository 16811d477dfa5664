"""The skin core's Verilog against the search in software, with a second table loaded into the running core."""

from typing import Any

import cocotb
import numpy as np

from ffp.skin import SizedSearch, skin_model
from sim.testbenches.core_bench import cocotb_bench
from sim.testbenches.skin_cases import blobs, contents, painted, random_model, search_on_core


@cocotb.test()
async def cells_and_regions_equal_the_search(dut: Any) -> None:
    bench, rng = await cocotb_bench(dut), np.random.default_rng(3)
    for model, search in ((skin_model(), SizedSearch()), (random_model(rng), SizedSearch((12, 6), smallest=7))):
        rgb = painted(rng, model, blobs(rng, 67, 53, 7))
        found = await search_on_core(bench, rgb, search, model)
        assert contents(found) == contents(search.run(rgb, model))
        assert found.regions
