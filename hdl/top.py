"""The top level, free of any vendor's cells. A build adds the PLL and the pins."""

from collections.abc import Mapping

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.gateware import GatewareSpec
from hdl.link.uart import Uart
from hdl.system import LEDS, System, chip_members


class Top(wiring.Component):
    """The whole design: a `System` behind a UART. See there for `cores` and `sequencers`.

    It needs a `sync` domain at `spec.clock_mhz` and, with a camera, a `pixel` domain; with a monitor, a `video` one.

    Ports:
        uart_rx, uart_tx: The serial line. `uart_rx` may be asynchronous.
        sdram: The SDRAM's pins, unless the frames are kept on the chip. Each needs exactly one I/O register.
        camera: The camera's pins, in a build that has one.
        flash, i2c, face, video: In a sensor build: see `hdl.sensor.Sensor`.
        leds: One bit for each of `hdl.system.LEDS`.
    """

    def __init__(
        self,
        spec: GatewareSpec,
        cores: Mapping[str, wiring.Component],
        sequencers: Mapping[str, wiring.Component] | None = None,
    ) -> None:
        self.spec, self.cores, self.sequencers = spec, cores, sequencers
        uart = {"uart_rx": In(1, init=1), "uart_tx": Out(1, init=1)}
        super().__init__({**uart, **chip_members(spec), "leds": Out(len(LEDS))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.uart = uart = Uart(self.spec.start_divisor)
        m.submodules.system = system = System(self.spec, self.cores, self.sequencers)
        wiring.connect(m, system.serial, uart.port)
        for name, member in chip_members(self.spec).items():
            if member.is_signature:
                wiring.connect(m, getattr(system, name), wiring.flipped(getattr(self, name)))
            else:
                m.d.comb += getattr(self, name).eq(getattr(system, name))
        m.d.comb += [uart.rx.eq(self.uart_rx), self.uart_tx.eq(uart.tx), self.leds.eq(system.leds)]
        return m
