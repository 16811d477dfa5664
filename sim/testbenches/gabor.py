"""The Gabor core's Verilog against the bank in software, with two banks."""

from typing import Any

import cocotb
import numpy as np

from ffp.gabor import GaborBank
from sim.testbenches.core_bench import cocotb_bench
from sim.testbenches.gabor_cases import SMALL_SIZES, filter_on_core, noise_and_stripes


@cocotb.test()
async def responses_equal_the_bank(dut: Any) -> None:
    bench, rng = await cocotb_bench(dut), np.random.default_rng(5)
    for bank, (width, height) in ((GaborBank(), (21, 14)), (GaborBank(wavelength=5, sigma=3, gain=0.5), (12, 18))):
        grey = noise_and_stripes(rng, width, height)
        responses = await filter_on_core(bench, grey, bank, SMALL_SIZES)
        assert responses.tolist() == bank.apply(grey).tolist() != []
