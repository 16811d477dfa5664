"""Sends a job's result from the scratch memory."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.engine.formats import JOB
from ffp.scratch import ScratchSizes
from hdl.network.ports import EMITTER_CONTROL
from hdl.pipeline import register


class Emitter(wiring.Component):
    """Gives the scratch memory's bytes from `last_byte` down to 0, one a clock.

    The memory cannot be stalled, and a queue as deep as its latency would cost logic. So when a byte arrives that
    the receiver has no room for, the reads in flight are dropped and made again.

    Ports:
        control: see `EMITTER_CONTROL`.
        last_byte: read on the clock before `control.run` rises.
        index: the word to read from the scratch memory.
        word: follows `index` by the scratch memory's `read_latency`.
        result: the bytes.
    """

    def __init__(self, scratch: ScratchSizes) -> None:
        self.scratch = scratch
        super().__init__(
            {
                "control": In(EMITTER_CONTROL),
                "last_byte": In(JOB.widths["last_byte"]),
                "index": Out(scratch.index_bits),
                "word": In(16),
                "result": Out(stream.Signature(8)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        run = self.control.run
        byte_to_send = Signal(signed(len(self.last_byte) + 1), reset_less=True)  # negative once all are sent
        byte_to_read = Signal(self.scratch.index_bits + 1, reset_less=True)
        in_flight = Signal(self.scratch.read_latency, reset_less=True)
        rewind = Signal(init=1)

        output_free = ~self.result.valid | self.result.ready
        arrived = in_flight[-1] & ~rewind & ~byte_to_send[-1]
        m.d.sync += [
            rewind.eq(~run | arrived & ~output_free),
            byte_to_read.eq(Mux(rewind, byte_to_send, byte_to_read - 1)),
            in_flight.eq(Mux(rewind, 0, Cat(1, in_flight))),
        ]
        with m.If(~run | arrived & output_free):
            m.d.sync += byte_to_send.eq(Mux(run, byte_to_send - 1, self.last_byte))

        byte = self.word.word_select(byte_to_send[0], 8)
        m.d.comb += [
            self.index.eq(byte_to_read[1:]),
            self.result.valid.eq(register(m, "result_valid", arrived & run, enable=output_free, reset=True)),
            self.result.payload.eq(register(m, "result_byte", byte, enable=output_free)),
            self.control.finished.eq(register(m, "finished", run & byte_to_send[-1] & output_free, reset=True)),
        ]
        return m
