"""The master of the camera's control bus."""

from amaranth import C, Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from ffp.camera import JOB, MAX_PHASES, PHASE_BITS, SCCB_HZ, TRANSMISSION_BITS
from hdl.camera.ports import SCCB_PINS
from hdl.pipeline import register

TRANSMISSION = data.StructLayout({name: JOB.widths[name] for name in ("phases", "content")})


class Sccb(wiring.Component):
    """Makes one transmission on the camera's control bus: a start, up to three bytes (SCCB's phases), and a stop.

    Nothing here is reset, so a transmission is never cut short: that could leave the camera holding the data line.

    Ports:
        send: Taken when the bus is free. `ready` then stays low for TRANSMISSION_BITS bit times, the rest included.
        received: The last byte as it stood on the bus, once `send.ready` is high again.
        pins: Change on the quarters of a bit time.
    """

    def __init__(self, clock_hz: int) -> None:
        self.quarter_clocks = -(-clock_hz // (4 * SCCB_HZ))
        super().__init__({"send": In(stream.Signature(TRANSMISSION)), "received": Out(8), "pins": Out(SCCB_PINS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        timer = Signal(range(self.quarter_clocks), reset_less=True)
        quarter = Signal(2, reset_less=True)  # of a bit time
        elapsed = Signal(range(TRANSMISSION_BITS + 1), reset_less=True)  # bit times
        bits = Signal(MAX_PHASES * PHASE_BITS, reset_less=True)  # sent from the top; what was on the bus enters below
        left = Signal(range(len(bits) + 2), reset_less=True)  # clock pulses: one a bit, and one for the stop
        busy = Signal(reset_less=True)
        pull_clock = Signal(reset_less=True)
        pull_data = Signal(reset_less=True)
        line = Signal()
        m.submodules.synchroniser = FFSynchronizer(self.pins.data, line, init=1)
        m.d.comb += [self.pins.pull_clock.eq(pull_clock), self.pins.pull_data.eq(pull_data)]
        m.d.comb += [self.send.ready.eq(~busy), self.received.eq(bits[1:PHASE_BITS])]

        tick = register(m, "tick", timer == self.quarter_clocks - 2)
        started = register(m, "started", elapsed != 0)
        sending = register(m, "sending", left > 1)
        stopping = register(m, "stopping", left == 1)
        m.d.sync += timer.eq(timer + 1)
        with m.If(tick):
            m.d.sync += [timer.eq(0), quarter.eq(quarter + 1)]
            with m.If(busy), m.Switch(quarter):
                with m.Case(0):  # the start and the stop change the data while the clock is high
                    m.d.sync += pull_clock.eq(started & (sending | stopping))
                with m.Case(1):
                    m.d.sync += pull_data.eq(stopping | sending & (~started | ~bits[-1]))
                with m.Case(2):
                    m.d.sync += pull_clock.eq(0)
                with m.Case(3):
                    m.d.sync += [elapsed.eq(elapsed + 1), busy.eq(elapsed != TRANSMISSION_BITS - 1)]
                    with m.If(started & (sending | stopping)):
                        m.d.sync += left.eq(left - 1)
                    with m.If(started & sending):
                        m.d.sync += bits.eq(Cat(line, bits))
        with m.If(self.send.valid & ~busy):
            phases, content = self.send.payload.phases, self.send.payload.content
            m.d.sync += [
                bits.eq(Cat(Cat(C(1, 1), content.word_select(phase, 8)) for phase in range(MAX_PHASES))),
                left.eq(Cat(phases, C(0, 1), phases) + phases.any()),
                busy.eq(1),
                elapsed.eq(0),
                quarter.eq(0),
                timer.eq(0),
            ]
        return m
