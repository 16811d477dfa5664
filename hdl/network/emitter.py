"""Sends a job's result from the scratch memory."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.engine.formats import JOB
from ffp.scratch import ScratchSizes


class Emitter(wiring.Component):
    """Gives the bytes from `last_byte` down to 0, one a clock. It has no queue: after a stall it reads them again."""

    def __init__(self, scratch: ScratchSizes) -> None:
        self.scratch = scratch
        super().__init__(
            {
                "run": In(1),
                "last_byte": In(JOB.widths["last_byte"]),
                "index": Out(scratch.index_bits),
                "word": In(16),
                "result": Out(stream.Signature(8)),
                "finished": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        due = Signal(signed(len(self.last_byte) + 1), reset_less=True)
        asked, byte = Signal(self.scratch.index_bits + 1, reset_less=True), Signal(8, reset_less=True)
        in_flight, missed = Signal(self.scratch.read_latency, reset_less=True), Signal(init=1)

        free = ~self.result.valid | self.result.ready
        arrived = in_flight[-1] & ~missed & ~due[-1]
        m.d.sync += [
            missed.eq(~self.run | arrived & ~free),
            asked.eq(Mux(missed, due, asked - 1)),
            in_flight.eq(Mux(missed, 0, Cat(1, in_flight))),
            self.finished.eq(self.run & due[-1] & free),
        ]
        with m.If(~self.run | arrived & free):
            m.d.sync += due.eq(Mux(self.run, due - 1, self.last_byte))
        with m.If(free):
            m.d.sync += [self.result.valid.eq(arrived & self.run), byte.eq(self.word.word_select(due[0], 8))]
        m.d.comb += [self.index.eq(asked[1:]), self.result.payload.eq(byte)]
        return m
