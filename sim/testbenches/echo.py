"""Checks the core bench itself, on the echo core."""

import os
from typing import Any

import cocotb

from sim.testbenches.core_bench import CoreBench, cocotb_bench
from sim.testbenches.echo_core import JOB


async def echoes(bench: CoreBench, addend: int = 3) -> None:
    bench.store(1000, bytes(range(40)))
    await bench.write_table([9, 3])
    for words in (20, 0, 5):
        result, cycles = await bench.run(JOB.to_bytes(address=1000, words=words))
        assert list(result) == [2 * word + addend for word in range(words)]
        assert cycles > words * bench.latency[0]


@cocotb.test()
async def echoes_in_verilog(dut: Any) -> None:
    await echoes(await cocotb_bench(dut), int(os.environ["EXPECTED_ADDEND"]))
