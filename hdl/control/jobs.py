"""Runs one core's job at a time, in the background, and reports its results."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.wire import JOB_TRAILER, MAX_REPLY_PAYLOAD, QUEUE_BYTES, REPLY_HEADER, Kind
from hdl.fifo import Fifo
from hdl.link.ports import ARRIVING_BYTES, BYTES, PACKETS
from hdl.pipeline import delayed
from hdl.ports import layout_of

_SETTLING_CLOCKS = 6  # for a job's last byte to reach the queue's output


def job_control(cores: int) -> wiring.Signature:
    """The dispatcher's side. Bytes shift into the job from its low end, and neither they nor `start` come if `busy`."""
    return wiring.Signature(
        {"load": Out(ARRIVING_BYTES), "start": Out(1), "core": Out(range(cores)), "sequence": Out(8), "busy": In(1)}
    )


class JobRunner(wiring.Component):
    """Results wait in a queue, which stalls the core when full, and leave in PART packets and then one DONE."""

    def __init__(self, cores: int, job_bits: int, heartbeat_bit: int) -> None:
        self.job_bits, self.heartbeat_bit = job_bits, heartbeat_bit
        super().__init__(
            {
                "control": In(job_control(cores)),
                "jobs": Out(stream.Signature(job_bits)).array(cores),
                "results": In(BYTES).array(cores),
                "owner": Out(range(cores)),
                "replies": Out(PACKETS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.queue = queue = Fifo(8, QUEUE_BYTES, name="link_results")
        control, trailer = self.control, Signal(layout_of(JOB_TRAILER), reset_less=True)
        job, sequence = Signal(self.job_bits, reset_less=True), Signal(8, reset_less=True)
        with m.If(control.load.valid):
            m.d.sync += job.eq(Cat(control.load.payload, job))
        with m.If(control.start):
            m.d.sync += [self.owner.eq(control.core), sequence.eq(control.sequence)]
        for number, port in enumerate(self.jobs):
            m.d.comb += port.payload.eq(job)
            m.d.sync += port.valid.eq((control.start & (control.core == number)) | (port.valid & ~port.ready))
        running = Cat(port.valid for port in self.jobs).any()

        room = delayed(m, queue.level < QUEUE_BYTES - 8, reset=True)
        offered = Cat(result.valid for result in self.results).any()
        m.d.comb += [result.ready.eq(room) for result in self.results]
        m.d.comb += [
            queue.input.valid.eq(delayed(m, offered & room, reset=True)),
            queue.input.payload.eq(delayed(m, Array(result.payload for result in self.results)[self.owner])),
        ]

        with m.If(delayed(m, running & (room | ~offered))):
            m.d.sync += trailer.cycles.eq(trailer.cycles + 1)
        finished = delayed(m, delayed(m, running, reset=True) & ~running, _SETTLING_CLOCKS, reset=True)
        self._report(m, queue, sequence, trailer, finished)
        with m.If(control.start):
            m.d.sync += [trailer.eq(0), control.busy.eq(1)]
        return m

    def _report(self, m: Module, queue: Fifo, sequence: Value, trailer: Any, finished: Value) -> None:
        item, ready = self.replies.payload, self.replies.ready
        over, beat_due, last = Signal(), Signal(), Signal(reset_less=True)
        count = Signal(range(MAX_REPLY_PAYLOAD + 1), reset_less=True)
        plenty = delayed(m, queue.level >= MAX_REPLY_PAYLOAD)
        scarce = delayed(m, queue.level < MAX_REPLY_PAYLOAD // 2)
        beat = trailer.cycles[self.heartbeat_bit]
        m.d.sync += [over.eq(over | finished), beat_due.eq(self.control.busy & (beat_due | (beat ^ delayed(m, beat))))]
        header = Signal(layout_of(REPLY_HEADER))
        m.d.comb += [header.sequence.eq(sequence), header.kind.eq(Mux(last, Kind.DONE, Kind.PART))]

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [last.eq(over & scarce), count.eq(0)]
                with m.If(over | plenty | beat_due):
                    m.d.sync += beat_due.eq(0)
                    m.next = "sequence"
            for number, (state, following) in enumerate((("sequence", "kind"), ("kind", "choose"))):
                with m.State(state):
                    m.d.comb += [self.replies.valid.eq(1), item.byte.eq(header.as_value().word_select(number, 8))]
                    with m.If(ready):
                        m.next = following
            with m.State("choose"):
                with m.If(queue.output.valid & ~count[-1]):
                    m.next = "result"
                with m.Elif(last):
                    m.d.sync += count.eq(0)
                    m.next = "trailer"
                with m.Else():
                    m.d.sync += trailer.parts.eq(trailer.parts + 1)
                    m.next = "end"
            with m.State("result"):
                m.d.comb += [self.replies.valid.eq(1), item.byte.eq(queue.output.payload), queue.output.ready.eq(ready)]
                with m.If(ready):
                    m.d.sync += count.eq(count + 1)
                    m.next = "choose"
            with m.State("trailer"):
                m.d.comb += [self.replies.valid.eq(1), item.byte.eq(trailer.as_value().word_select(count[:3], 8))]
                with m.If(ready):
                    m.d.sync += count.eq(count + 1)
                    with m.If(count[:3] == JOB_TRAILER.size - 1):
                        m.next = "end"
            with m.State("end"):
                m.d.comb += [self.replies.valid.eq(1), item.end.eq(1)]
                with m.If(ready):
                    m.next = "idle"
                    with m.If(last):
                        m.d.sync += [over.eq(0), beat_due.eq(0), self.control.busy.eq(0)]
