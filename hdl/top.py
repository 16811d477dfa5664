"""The top level, free of any vendor's cells. A build adds the PLL and the pins."""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.gateware import GatewareSpec
from hdl.link.uart import Uart
from hdl.system import System, sdram_member

LEDS = ("life", "busy", "error")  # from bit 0 up: blinks; a job is running; the last request was refused


class Top(wiring.Component):
    """One `sync` domain, at `spec.clock_mhz`. `uart_rx` may be asynchronous; each of `sdram` needs an I/O register."""

    def __init__(self, spec: GatewareSpec, cores: Mapping[str, Any]) -> None:
        self.spec, self.cores = spec, cores
        super().__init__(
            {
                "uart_rx": In(1, init=1),
                "uart_tx": Out(1, init=1),
                **sdram_member(spec),
                "leds": Out(len(LEDS)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.uart = uart = Uart(self.spec.start_divisor)
        m.submodules.system = system = System(self.spec, self.cores)
        wiring.connect(m, system.serial, uart.port)
        if not self.spec.slot_words:
            wiring.connect(m, system.sdram, wiring.flipped(self.sdram))
        life = Signal(self.spec.clock_hz.bit_length(), reset_less=True)
        m.d.sync += life.eq(life + 1)
        m.d.comb += [uart.rx.eq(self.uart_rx), self.uart_tx.eq(uart.tx)]
        m.d.comb += [led.eq(on) for led, on in zip(self.leds, (life[-1], system.busy, system.error), strict=True)]
        return m
