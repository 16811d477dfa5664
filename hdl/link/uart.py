"""The UART: 8 data bits, no parity, one stop bit, at a rate that the host can change."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from hdl.link.ports import serial_port
from hdl.pipeline import delayed


class Uart(wiring.Component):
    """A bit lasts `divisor` clocks, and is sampled in its middle.

    The line held low for 7.5 bits of the starting rate restores that rate. A zero byte sent at the starting rate does
    so, and no byte at 1.25 times that rate or more can: a host can always reach the board, whatever was set before.
    """

    def __init__(self, start_divisor: int) -> None:
        self.start_divisor = start_divisor
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "port": In(serial_port(start_divisor))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line = Signal()
        m.submodules.synchroniser = cdc.FFSynchronizer(self.rx, line, init=1)
        divisor = Signal.like(self.port.divisor.payload, init=self.start_divisor)

        patience = self.start_divisor * 15 // 2
        low_time = Signal(range(-1, patience + 1), init=patience)
        m.d.sync += low_time.eq(Mux(line | low_time[-1], patience, low_time - 1))
        with m.If(low_time[-1]):
            m.d.sync += divisor.eq(self.start_divisor)
        with m.Elif(self.port.divisor.valid):
            m.d.sync += divisor.eq(self.port.divisor.payload)

        self._receive(m, line, divisor)
        self._transmit(m, divisor)
        return m

    def _bit_clock(self, m: Module, running: Value, first: Value, divisor: Value) -> Signal:
        """Ticks `first` clocks after `running` rises, then every `divisor` clocks."""
        timer, tick = Signal.like(divisor, reset_less=True), Signal()
        m.d.sync += [timer.eq(Mux(running, Mux(tick, divisor, timer - 1), first)), tick.eq(running & (timer == 2))]
        return tick

    def _receive(self, m: Module, line: Value, divisor: Value) -> None:
        received, running = self.port.received, Signal()
        bits = Signal(9, reset_less=True)  # ones at first; the byte is in when the start bit's zero reaches bit 0
        tick = self._bit_clock(m, running, divisor >> 1, divisor)
        started, before = Signal(reset_less=True), delayed(m, line)
        m.d.comb += [received.payload.eq(bits[1:]), received.valid.eq(running & tick & ~bits[0] & line)]
        with m.If(~running):
            m.d.sync += [running.eq(before & ~line), bits.eq(-1), started.eq(0)]
        with m.Elif(tick):
            glitch = ~started & line
            m.d.sync += [bits.eq(Cat(bits[1:], line)), started.eq(1), running.eq(bits[0] & ~glitch)]

    def _transmit(self, m: Module, divisor: Value) -> None:
        send, running = self.port.send, Signal()
        bits = Signal(9, reset_less=True)  # the byte and the stop bit; zeros follow them in
        tick = self._bit_clock(m, running, divisor, divisor)
        m.d.comb += send.ready.eq(~running)
        with m.If(~running):
            m.d.sync += [running.eq(send.valid), self.tx.eq(~send.valid), bits.eq(Cat(send.payload, 1))]
        with m.Elif(tick):
            m.d.sync += [running.eq(bits.any()), self.tx.eq(bits[0] | ~bits.any()), bits.eq(bits >> 1)]
