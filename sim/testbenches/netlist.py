"""The iCEBreaker's synthesised netlist through its pins: one network from the ROM, and one loaded over the link."""

from dataclasses import replace
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles

from boards import load_board
from ffp import frame_store, wire
from ffp.crop import Preprocessing, normalise
from ffp.engine import compile_network
from hdl.design import Design, design_for
from sim.testbenches.design import CLOCK_NS, Host
from sim.testbenches.network_cases import RandomNetwork, rom_program

BOARD = load_board("icebreaker")
_BUILT = design_for(BOARD).spec
SPEC = replace(_BUILT, start_baud=_BUILT.clock_hz // wire.MIN_DIVISOR)  # the only change: it spares clocks
_SIZES = SPEC.cores["network"], SPEC.scratch
ROM = compile_network(rom_program().network, *_SIZES, entry=1950)  # it runs on from one row of RAM blocks to the next
LOADED = compile_network(RandomNetwork(2, (3, 5, 1), Preprocessing()).weighted(6).network(), *_SIZES)
DESIGN = Design(SPEC, ROM)


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def classifies(dut: Any) -> None:
    dut.reset_n.value, dut.uart_rx.value = 1, 1
    Clock(dut.oscillator, CLOCK_NS, "ns").start(start_high=False)
    await ClockCycles(dut.oscillator, 20)
    host, rng = Host(dut, wire.MIN_DIVISOR), np.random.default_rng(0)
    await host.greet()
    await host.ask(wire.write_table(0, LOADED.image))
    for slot, program in enumerate((ROM, LOADED), 3):
        pixels = rng.integers(256, size=program.crop_size, dtype=np.uint8)
        await host.ask(wire.write_memory(frame_store.slot_address(slot), pixels.tobytes()))
        outputs = program.outputs(await host.run(0, program.pixels_job(slot)))
        (expected,) = program.network.run(normalise(pixels)[None])
        assert outputs.tolist() == expected.tolist()
        assert len(set(expected)) > 2
