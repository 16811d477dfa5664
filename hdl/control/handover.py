"""Decides whether a host or the sensor has the board."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdl.pipeline import register


class Handover(wiring.Component):
    """Gives the board to a host at its attention signal, and takes it back when the host has fallen silent.

    Noise on the line neither takes the board nor keeps it, since it makes no request that passes its CRC.

    Ports:
        called: High for a clock at each attention signal.
        working: High while the link serves a request or runs a job.
        hosted: Rises a clock after `called`, and falls about `idle_clocks` after either input was last high.
    """

    def __init__(self, idle_clocks: int) -> None:
        self.idle_clocks = idle_clocks
        super().__init__({"called": In(1), "working": In(1), "hosted": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clocks_left = Signal(range(-1, self.idle_clocks + 1), reset_less=True)
        renewed = register(m, "renewed", self.working | self.called | ~self.hosted)
        m.d.sync += clocks_left.eq(clocks_left - 1)
        with m.If(renewed):
            m.d.sync += clocks_left.eq(self.idle_clocks)
        m.d.sync += self.hosted.eq(self.called | self.hosted & (self.working | renewed | ~clocks_left[-1]))
        return m
