"""The network core's Verilog against the model, with its ROM and with programs loaded into the running core."""

from typing import Any

import cocotb

from ffp.crop import Preprocessing
from ffp.engine import compile_network
from sim.testbenches.core_bench import cocotb_bench
from sim.testbenches.network_cases import SCRATCH, SIZES, RandomNetwork, check, rom_program


@cocotb.test()
async def runs_its_rom(dut: Any) -> None:
    await check(await cocotb_bench(dut), rom_program())


@cocotb.test()
async def runs_loaded_programs(dut: Any) -> None:
    bench = await cocotb_bench(dut)
    pyramid = RandomNetwork(2, (5, 7, 1), Preprocessing())
    pyramid.weighted(1, (4, 4), shared=False, stride=(4, 4), padding=(0, 0, 3, 1)).weighted(3)
    slid = compile_network(pyramid.network(), SIZES, SCRATCH, slide=(9, 11), entry=1000)
    dense = compile_network(RandomNetwork(3, (1, 1, 12)).weighted(5).weighted(7).network(), SIZES, SCRATCH, entry=7000)
    for program in (slid, dense):
        await bench.write_table(program.words, program.entry)
    for program in (slid, dense):
        await check(bench, program)
