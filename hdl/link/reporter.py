"""From a job's result to PART and DONE replies."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.wire import JOB_TRAILER, MAX_REPLY_PAYLOAD, QUEUE_BYTES, REPLY_HEADER, Kind
from hdl.control.ports import BYTES_AFTER_ROOM
from hdl.fifo import Fifo
from hdl.link.ports import PACKETS
from hdl.pipeline import delay, register
from hdl.ports import layout_of, strobe

# A stalled core works on until its own buffers are full, on clocks that `cycles` leaves out. Stalling it at every byte
# would hide a sixth of the Gabor core's clocks, so a core that has filled the queue waits until most of it has drained.
_STALL_LEVEL, _RESUME_LEVEL = QUEUE_BYTES - 4 * BYTES_AFTER_ROOM, 2 * MAX_REPLY_PAYLOAD


class Reporter(wiring.Component):
    """Queues the result of the host's job, and sends it in PART packets and then one DONE.

    Ports:
        start: The sequence number of the request that starts a job. It may not come while `busy`.
        result, room, done, cycles: As in `hdl.control.ports.job_port`.
        busy: High from the clock after `start` until the DONE has been handed on.
        replies: A PART begins when a whole payload waits, or whenever bit `heartbeat_bit` of `cycles` changes.
    """

    def __init__(self, heartbeat_bit: int) -> None:
        self.heartbeat_bit = heartbeat_bit
        super().__init__(
            {
                "start": In(strobe(8)),
                "result": In(strobe(8)),
                "room": Out(1),
                "done": In(1),
                "cycles": In(JOB_TRAILER.widths["cycles"]),
                "busy": Out(1),
                "replies": Out(PACKETS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.queue = queue = Fifo(8, QUEUE_BYTES, name="link_results")
        m.d.comb += [queue.input.valid.eq(self.result.valid), queue.input.payload.eq(self.result.payload)]
        m.d.sync += self.room.eq(Mux(self.room, queue.level < _STALL_LEVEL, queue.level < _RESUME_LEVEL))

        sequence = register(m, "sequence", self.start.payload, enable=self.start.valid)
        parts = Signal(JOB_TRAILER.widths["parts"], reset_less=True)
        trailer = Signal(layout_of(JOB_TRAILER))
        m.d.comb += [trailer.cycles.eq(self.cycles), trailer.parts.eq(parts)]
        self._send(m, queue, sequence, trailer, parts)
        with m.If(self.start.valid):
            m.d.sync += [parts.eq(0), self.busy.eq(1)]
        return m

    def _send(self, m: Module, queue: Fifo, sequence: Value, trailer: data.View, parts: Signal) -> None:
        item, ready = self.replies.payload, self.replies.ready
        job_over = Signal()  # and its last byte has had time to reach the queue's output
        heartbeat_due = Signal()
        is_done_packet = Signal(reset_less=True)
        bytes_sent = Signal(range(MAX_REPLY_PAYLOAD + 1), reset_less=True)
        payload_waits = register(m, "payload_waits", queue.level >= MAX_REPLY_PAYLOAD)
        rest_fits = register(m, "rest_fits", queue.level < MAX_REPLY_PAYLOAD // 2)
        heartbeat = self.cycles[self.heartbeat_bit]
        m.d.sync += [
            job_over.eq(job_over | delay(m, "done", self.done, Fifo.latency, reset=True)),
            heartbeat_due.eq(self.busy & (heartbeat_due | (heartbeat ^ delay(m, "heartbeat", heartbeat)))),
        ]
        header = Signal(layout_of(REPLY_HEADER))
        m.d.comb += [header.sequence.eq(sequence), header.kind.eq(Mux(is_done_packet, Kind.DONE, Kind.PART))]

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [is_done_packet.eq(job_over & rest_fits), bytes_sent.eq(0)]
                with m.If(job_over | payload_waits | heartbeat_due):
                    m.d.sync += heartbeat_due.eq(0)
                    m.next = "sequence"
            for number, (state, following) in enumerate((("sequence", "kind"), ("kind", "choose"))):
                with m.State(state):
                    m.d.comb += [self.replies.valid.eq(1), item.byte.eq(header.as_value().word_select(number, 8))]
                    with m.If(ready):
                        m.next = following
            with m.State("choose"):
                with m.If(queue.output.valid & ~bytes_sent[-1]):
                    m.next = "result"
                with m.Elif(is_done_packet):
                    m.d.sync += bytes_sent.eq(0)
                    m.next = "trailer"
                with m.Else():
                    m.d.sync += parts.eq(parts + 1)
                    m.next = "end"
            with m.State("result"):
                m.d.comb += [self.replies.valid.eq(1), item.byte.eq(queue.output.payload), queue.output.ready.eq(ready)]
                with m.If(ready):
                    m.d.sync += bytes_sent.eq(bytes_sent + 1)
                    m.next = "choose"
            with m.State("trailer"):
                index = bytes_sent[: JOB_TRAILER.size.bit_length()]
                m.d.comb += [self.replies.valid.eq(1), item.byte.eq(trailer.as_value().word_select(index, 8))]
                with m.If(ready):
                    m.d.sync += bytes_sent.eq(bytes_sent + 1)
                    with m.If(index == JOB_TRAILER.size - 1):
                        m.next = "end"
            with m.State("end"):
                m.d.comb += [self.replies.valid.eq(1), item.end.eq(1)]
                with m.If(ready):
                    m.next = "idle"
                    with m.If(is_done_packet):
                        m.d.sync += [job_over.eq(0), heartbeat_due.eq(0), self.busy.eq(0)]
