"""Hands dots from the system's clock to the monitor's."""

from amaranth import Array, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from hdl.pipeline import register
from hdl.video.ports import DOT_LAYOUT, VIDEO_DOMAIN


class Crossing(wiring.Component):
    """The monitor's side reads two registers in turn, one each 80 ns, and toggles a bit as it does. The system's side
    sees the toggle and refills the register that was just read, within five of its clocks. At 48 MHz or more that
    leaves over 50 ns for the word to settle before it is read again, so only the one bit needs synchronising.

    Ports:
        step, input: `input` is taken on the clock of a `step`. Steps are at least three clocks apart.
        output: In VIDEO_DOMAIN. Each dot stays for two clocks.
    """

    def __init__(self) -> None:
        super().__init__({"step": Out(1), "input": In(DOT_LAYOUT), "output": Out(DOT_LAYOUT)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        waiting = Array(Signal(DOT_LAYOUT.size, name=f"waiting_dot{number}", reset_less=True) for number in range(2))
        second_pixel = Signal()
        turn = Signal()
        m.d[VIDEO_DOMAIN] += second_pixel.eq(~second_pixel)
        with m.If(second_pixel):
            m.d[VIDEO_DOMAIN] += [self.output.eq(waiting[turn]), turn.eq(~turn)]

        turn_seen = Signal()
        m.submodules.synchroniser = FFSynchronizer(turn, turn_seen)
        known_turn = register(m, "known_turn", turn_seen)
        m.d.sync += self.step.eq(turn_seen != known_turn)
        with m.If(self.step):
            m.d.sync += waiting[~known_turn].eq(self.input)
        return m
