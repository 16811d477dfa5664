"""The Verilog of a network core that streams, against the model."""

from typing import Any

import cocotb
import numpy as np

from ffp.crop import Preprocessing
from ffp.engine import NetworkSizes, compile_network, compile_proposer
from ffp.scratch import ScratchSizes
from sim.testbenches.core_bench import cocotb_bench
from sim.testbenches.network_cases import RandomNetwork, check, check_frame, install, random_proposer

BUILD = NetworkSizes(lanes=24, ring_words=128), ScratchSizes(banks=8, rows=64)


@cocotb.test()
async def runs_a_proposer_and_then_a_crop(dut: Any) -> None:
    bench = await cocotb_bench(dut)
    first = {"channels": 2, "window": (6, 3), "stride": (4, 2), "padding": (2, 1, 2, 1)}
    proposer = random_proposer(0, [first, {"channels": 4, "window": (1, 1)}])
    grey = np.random.default_rng(0).integers(256, size=(12, 16), dtype=np.uint8)
    await check_frame(bench, proposer, compile_proposer(proposer, grey.shape, *BUILD), grey)
    program = compile_network(RandomNetwork(0, (4, 4, 1), Preprocessing()).weighted(3).network(), *BUILD, entry=99)
    await install(bench, program)
    await check(bench, program)
