"""The link's parts, joined: everything between the UART's bytes and the cores."""

from typing import Any

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp import wire
from ffp.gateware import GatewareSpec
from hdl.control.jobs import JobRunner
from hdl.link.dispatcher import Dispatcher
from hdl.link.ports import core_port, serial_port
from hdl.link.receiver import RequestQueue, Unstuffer
from hdl.link.sender import Sender
from hdl.pipeline import delayed
from hdl.ports import MEMORY_PORT, layout_of


class Link(wiring.Component):
    """The host's attention signal resets every part but the settings, and raises `stop` for the cores until a HELLO."""

    def __init__(self, spec: GatewareSpec, cores: int, job_bits: int) -> None:
        if job_bits > 8 * wire.JOB_BYTES:
            raise ValueError(f"a job has at most {8 * wire.JOB_BYTES} bits, not {job_bits}")
        self.spec, self.job_bits = spec, job_bits
        super().__init__(
            {
                "serial": Out(serial_port(spec.start_divisor)),
                "memory": Out(MEMORY_PORT),
                "memory_ready": In(1),
                "capture": Out(range(wire.CAPTURES)),
                "cores": Out(core_port(job_bits)).array(cores),
                "owner": Out(range(cores)),
                "stop": Out(1, init=1),
                "busy": Out(1),
                "error": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        queue, sender = RequestQueue(), Sender()
        dispatcher = Dispatcher(self.spec.info.to_bytes(), len(self.cores))
        runner = JobRunner(len(self.cores), self.job_bits, wire.heartbeat_bit(self.spec.clock_hz))
        m.submodules.unstuffer = unstuffer = Unstuffer()
        clear = Signal(init=1)
        m.d.sync += [clear.eq(unstuffer.attention | ~self.memory_ready), self.stop.eq(~dispatcher.opened)]
        for name, part in {"queue": queue, "dispatcher": dispatcher, "runner": runner, "sender": sender}.items():
            m.submodules[name] = ResetInserter(clear)(part)

        wiring.connect(m, wiring.flipped(self.serial.received), unstuffer.input)
        wiring.connect(m, unstuffer.output, queue.input)
        wiring.connect(m, queue.output, dispatcher.requests)
        wiring.connect(m, dispatcher.memory, wiring.flipped(self.memory))
        wiring.connect(m, dispatcher.job, runner.control)
        wiring.connect(m, dispatcher.replies, sender.sources[0])
        wiring.connect(m, runner.replies, sender.sources[1])
        wiring.connect(m, sender.output, wiring.flipped(self.serial.send))
        for core, job, result, table in zip(self.cores, runner.jobs, runner.results, dispatcher.tables, strict=True):
            wiring.connect(m, job, wiring.flipped(core.job))
            wiring.connect(m, wiring.flipped(core.result), result)
            wiring.connect(m, table, wiring.flipped(core.table))

        settings = Signal(layout_of(wire.SETTINGS), init={"capture": wire.NOMINAL_CAPTURE})
        with m.If(dispatcher.settings.valid):
            m.d.sync += settings.eq(dispatcher.settings.payload)
        m.d.comb += [
            dispatcher.marked.eq(settings.marked),
            dispatcher.sent.eq(delayed(m, sender.idle & self.serial.send.ready & ~dispatcher.replies.valid)),
            self.serial.divisor.valid.eq(dispatcher.divisor.valid),
            self.serial.divisor.payload.eq(dispatcher.divisor.payload),
            self.serial.room.eq(queue.room),
            self.capture.eq(settings.capture),
            self.owner.eq(runner.owner),
            self.busy.eq(runner.control.busy),
            self.error.eq(dispatcher.refused),
        ]
        return m
