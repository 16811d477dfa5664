"""The UART: 8 data bits, no parity, one stop bit, at a rate that the host can change."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from hdl.link.ports import serial_port
from hdl.pipeline import delay


class Uart(wiring.Component):
    """Sends and receives bytes on a serial line. A bit lasts `divisor` clocks, and is sampled in its middle.

    The line held low for 7.5 bits of the starting rate restores that rate. A zero byte sent at the starting rate does
    so, and no byte at 1.25 times that rate or more can: a host can always reach the board, whatever was set before.

    Ports:
        rx: May be asynchronous. A byte is given in the middle of its stop bit, unless that is low.
        tx: Comes from a register. The start bit begins on the clock after a byte is taken.
        port: See `serial_port`. A new divisor counts from the next bit.
    """

    def __init__(self, start_divisor: int) -> None:
        self.start_divisor = start_divisor
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "port": In(serial_port(start_divisor))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line = Signal()
        m.submodules.synchroniser = cdc.FFSynchronizer(self.rx, line, init=1)
        divisor = Signal.like(self.port.divisor.payload, name="divisor", init=self.start_divisor)

        break_clocks = self.start_divisor * 15 // 2
        break_timer = Signal(range(-1, break_clocks + 1), init=break_clocks)
        m.d.sync += break_timer.eq(Mux(line | break_timer[-1], break_clocks, break_timer - 1))
        with m.If(break_timer[-1]):
            m.d.sync += divisor.eq(self.start_divisor)
        with m.Elif(self.port.divisor.valid):
            m.d.sync += divisor.eq(self.port.divisor.payload)

        self._receive(m, line, divisor)
        self._transmit(m, divisor)
        return m

    def _bit_clock(self, m: Module, name: str, running: Value, first: Value, divisor: Value) -> Signal:
        """Ticks `first` clocks after `running` rises, then every `divisor` clocks."""
        timer = Signal.like(divisor, name=f"{name}_timer", reset_less=True)
        tick = Signal(name=f"{name}_tick")
        m.d.sync += [timer.eq(Mux(running, Mux(tick, divisor, timer - 1), first)), tick.eq(running & (timer == 2))]
        return tick

    def _receive(self, m: Module, line: Value, divisor: Value) -> None:
        received, running = self.port.received, Signal(name="rx_running")
        # Ones at first. The byte is complete when the start bit's zero reaches bit 0.
        bits = Signal(9, name="rx_bits", reset_less=True)
        tick = self._bit_clock(m, "rx", running, divisor >> 1, divisor)
        started = Signal(name="rx_started", reset_less=True)
        before = delay(m, "line", line)
        m.d.comb += [received.payload.eq(bits[1:]), received.valid.eq(running & tick & ~bits[0] & line)]
        with m.If(~running):
            m.d.sync += [running.eq(before & ~line), bits.eq(-1), started.eq(0)]
        with m.Elif(tick):
            glitch = ~started & line
            m.d.sync += [bits.eq(Cat(bits[1:], line)), started.eq(1), running.eq(bits[0] & ~glitch)]

    def _transmit(self, m: Module, divisor: Value) -> None:
        send, running = self.port.send, Signal(name="tx_running")
        bits = Signal(9, name="tx_bits", reset_less=True)  # the byte and the stop bit; zeros follow them in
        tick = self._bit_clock(m, "tx", running, divisor, divisor)
        m.d.comb += send.ready.eq(~running)
        with m.If(~running):
            m.d.sync += [running.eq(send.valid), self.tx.eq(~send.valid), bits.eq(Cat(send.payload, 1))]
        with m.Elif(tick):
            m.d.sync += [running.eq(bits.any()), self.tx.eq(bits[0] | ~bits.any()), bits.eq(bits >> 1)]
