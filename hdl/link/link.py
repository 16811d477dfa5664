"""The link's parts, joined: everything between the UART's bytes and the rest of the chip."""

from amaranth import Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp import wire
from ffp.gateware import GatewareSpec
from hdl.control.ports import job_port
from hdl.link.dispatcher import Dispatcher
from hdl.link.ports import serial_port
from hdl.link.receiver import RequestQueue, Unstuffer
from hdl.link.reporter import Reporter
from hdl.link.sender import Sender
from hdl.memory.ports import MEMORY_SETUP
from hdl.pipeline import register
from hdl.ports import MEMORY_PORT, TABLE_WRITE, layout_of


class Link(wiring.Component):
    """Carries out the host's requests, as docs/protocol.md defines them.

    The host's attention signal resets every part but the settings.

    Ports:
        serial: The UART's bytes and its rate.
        memory: For READ and WRITE, one word at a time.
        memory_setup: The link stays in reset until `ready`. `capture` is as CONFIGURE last set it.
        jobs: For RUN. The cores are claimed for each RUN or TABLE. `stop` is high from a reset or an attention signal
            until the next HELLO.
        tables[i]: For TABLE. A word is written only while the link has the cores and no job runs.
        status.busy: High from the start of the host's job until its DONE is on its way.
        status.error: High from a refused request until the next request.
        status.called: High for a clock at an attention signal, even without `enable`.
        status.serving: High while a request that was accepted is being answered.
        enable: While it is low the link sends nothing, accepts nothing, and forgets its settings and its baud rate. It
            may fall only while no job runs.
        idle_capture: The capture setting while `enable` is low, a clock later.
    """

    def __init__(self, spec: GatewareSpec, cores: int) -> None:
        self.spec = spec
        super().__init__(
            {
                "serial": Out(serial_port(spec.start_divisor)),
                "memory": Out(MEMORY_PORT),
                "memory_setup": Out(MEMORY_SETUP),
                "jobs": Out(job_port(cores)),
                "tables": Out(TABLE_WRITE).array(cores),
                "status": Out(wiring.Signature(dict.fromkeys(("busy", "error", "called", "serving"), Out(1)))),
                "enable": In(1, init=1),
                "idle_capture": In(range(wire.CAPTURES)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        queue, sender = RequestQueue(), Sender()
        dispatcher = Dispatcher(self.spec.info.to_bytes(), len(self.tables))
        m.submodules.unstuffer = unstuffer = Unstuffer()
        clear = Signal(init=1)
        m.d.sync += clear.eq(unstuffer.attention | ~self.memory_setup.ready | ~self.enable)
        for name, part in {"queue": queue, "dispatcher": dispatcher, "sender": sender}.items():
            m.submodules[name] = ResetInserter(clear)(part)
        reporter = self._give_jobs(m, dispatcher, clear)

        wiring.connect(m, wiring.flipped(self.serial.received), unstuffer.input)
        wiring.connect(m, unstuffer.output, queue.input)
        wiring.connect(m, queue.output, dispatcher.requests)
        wiring.connect(m, dispatcher.memory, wiring.flipped(self.memory))
        wiring.connect(m, dispatcher.replies, sender.sources[0])
        wiring.connect(m, reporter.replies, sender.sources[1])
        wiring.connect(m, sender.output, wiring.flipped(self.serial.send))
        for ours, dispatchers in zip(self.tables, dispatcher.tables, strict=True):
            wiring.connect(m, dispatchers, wiring.flipped(ours))

        settings = Signal(layout_of(wire.SETTINGS), init={"capture": wire.NOMINAL_CAPTURE})
        with m.If(dispatcher.settings.change.valid):
            m.d.sync += settings.eq(dispatcher.settings.change.payload)
        with m.If(~self.enable):
            m.d.sync += [settings.capture.eq(self.idle_capture), settings.marked.eq(0)]
        all_sent = register(m, "all_sent", sender.idle & self.serial.send.ready & ~dispatcher.replies.valid)
        m.d.comb += [
            dispatcher.settings.current.eq(settings),
            dispatcher.baud.all_sent.eq(all_sent),
            self.serial.divisor.valid.eq(dispatcher.baud.divisor.valid | ~self.enable),
            self.serial.divisor.payload.eq(Mux(self.enable, dispatcher.baud.divisor.payload, self.spec.start_divisor)),
            self.serial.room.eq(queue.room),
            self.memory_setup.capture.eq(settings.capture),
            self.status.busy.eq(reporter.busy),
            self.status.error.eq(dispatcher.status.refused),
            self.status.called.eq(unstuffer.called),
            self.status.serving.eq(dispatcher.replies.valid & ~dispatcher.status.refused),
        ]
        return m

    def _give_jobs(self, m: Module, dispatcher: Dispatcher, clear: Value) -> Reporter:
        """The dispatcher starts each job, and the reporter sees it to its end."""
        jobs, given = self.jobs, dispatcher.job
        stop = Signal(init=1)
        reporter = Reporter(wire.heartbeat_bit(self.spec.clock_hz))
        m.submodules.reporter = ResetInserter(stop)(reporter)
        m.d.sync += [
            stop.eq(clear | ~dispatcher.status.greeted),
            # The cores of a stopped job are kept until the HELLO, by when its memory reads have long returned.
            jobs.claim.eq(given.claim | reporter.busy | (jobs.claim & stop & self.enable)),
        ]
        wiring.connect(m, given.load, wiring.flipped(jobs.load))
        wiring.connect(m, wiring.flipped(jobs.result), reporter.result)
        m.d.comb += [
            given.free.eq(jobs.claim & jobs.granted & ~reporter.busy),
            jobs.start.valid.eq(given.start.valid),
            jobs.start.payload.eq(given.start.payload.core),
            jobs.room.eq(reporter.room),
            jobs.stop.eq(stop),
            reporter.start.valid.eq(given.start.valid),
            reporter.start.payload.eq(given.start.payload.sequence),
            reporter.done.eq(jobs.done),
            reporter.cycles.eq(jobs.cycles),
        ]
        return reporter
