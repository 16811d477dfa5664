from dataclasses import replace

import pytest
from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from boards import load_board
from ffp.sdram import SdramSpec
from hdl.memory.ports import sdram_pins
from hdl.pipeline import register
from hdl.ram import Ram


class SmallTop(wiring.Component):
    """The top level's ports around a ROM, a true dual-port RAM and a multiplier."""

    uart_rx: In(1)
    uart_tx: Out(1)
    sdram: Out(sdram_pins(SdramSpec()))
    leds: Out(3)
    cores = ("small",)

    def __init__(self, first_word=1, depth=512, slow=False):
        self.depth, self.slow = depth, slow
        self.words = list(range(first_word, first_word + 300))
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules.rom = rom = Ram(32, 300, name="my table", init=self.words)
        m.submodules.ram = ram = Ram(18, self.depth, name="shared", read_ports=2)
        count, pins = Signal(range(self.depth)), self.sdram
        m.d.sync += [
            count.eq(count + register(m, "step", self.uart_rx)),
            self.uart_tx.eq(count[8]),
            self.leds.eq(count),
        ]
        left, right = (register(m, f"factor{number}", port.data) for number, port in enumerate(ram.read))
        m.d.comb += [
            rom.read[0].address.eq(count),
            ram.read[0].address.eq(count),
            ram.read[1].address.eq(count[::-1]),
            ram.write.data.eq(pins.dq_in),
            ram.write.enable.eq(count[0]),
            Cat(pins.cke, pins.cs_n, pins.ras_n, pins.cas_n, pins.we_n, pins.ba, pins.a, pins.dqm).eq(rom.read[0].data),
            pins.dq_enable.eq(count[1]),
            pins.dq_out.eq(register(m, "product", (left * right)[:18] * left * right if self.slow else left * right)),
        ]
        return m


@pytest.fixture(scope="session")
def small_top():
    return SmallTop


@pytest.fixture(scope="session")
def board_with():
    return lambda name, **changes: replace(load_board(name), **changes)
