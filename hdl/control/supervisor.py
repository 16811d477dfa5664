"""Starts the sensor, keeps it running, and starts it again after any fault."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.gateware import GatewareSpec
from ffp.sensor.image import build_tag
from ffp.sensor.report import Status
from ffp.wire import CAPTURES, NOMINAL_CAPTURE
from hdl.control.frame_loop import FrameLoop
from hdl.control.ports import FACE_TABLE, FRAME_SOURCE, IMAGE_SOURCE, REQUESTS, STATUS, job_port, outcome_port
from hdl.control.start_up import StartUp
from hdl.pipeline import register
from hdl.ports import MEMORY_PORT
from hdl.report.ports import FACE_TABLE_WRITE

_DRAIN_BITS = 7  # the cores stay in reset for 2**7 clocks, by when their memory reads have returned


class Supervisor(wiring.Component):
    """Runs the start-up and then the frame loop. Whatever stops them is reported, and then all starts from the top.

    So there is one way to recover from everything, and nothing that an earlier run left behind is trusted. A fault's
    status stays until the next result. After a fault it rests for as long as the camera's time limit for a frame.

    Ports:
        hosted: High while a host has the board. The cores are stopped at once and let go soon after.
        image, tables, capture: See `StartUp`.
        frames, table, requests, outcome: See `FrameLoop`.
        jobs: The cores are claimed unless `hosted`, and held in reset unless the start-up or the loop runs.
        memory: One word at a time.
    """

    def __init__(self, spec: GatewareSpec) -> None:
        assert spec.sensor and spec.camera
        self.rest_bits = max(spec.camera.timeout_bits, _DRAIN_BITS)
        self.start_up = StartUp(build_tag(spec), len(spec.cores))
        self.loop = FrameLoop(spec)
        super().__init__(
            {
                "hosted": In(1),
                "image": Out(IMAGE_SOURCE),
                "tables": Out(FACE_TABLE_WRITE),
                "capture": Out(range(CAPTURES), init=NOMINAL_CAPTURE),
                "frames": Out(FRAME_SOURCE),
                "table": Out(FACE_TABLE),
                "requests": In(REQUESTS),
                "outcome": Out(outcome_port(spec.sensor.slots)),
                "jobs": Out(job_port(len(spec.cores))),
                "memory": Out(MEMORY_PORT),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.start_up = start_up = self.start_up
        m.submodules.loop = loop = self.loop
        for block, names in ((start_up, ("image", "tables")), (loop, ("frames", "table", "requests", "outcome"))):
            for name in names:
                wiring.connect(m, getattr(block, name), wiring.flipped(getattr(self, name)))
        m.d.comb += [self.capture.eq(start_up.capture), start_up.wants_turned.eq(self.requests.settings.turns[0])]
        self._share_ports(m)
        self._sequence(m, self._reason_to_stop(m))
        return m

    def _share_ports(self, m: Module) -> None:
        """The start-up and the loop never work at the same time."""
        start_up, loop, jobs, request = self.start_up, self.loop, self.jobs, self.memory.request
        for name in ("load", "start"):
            ours, first, second = (getattr(port, name) for port in (jobs, start_up.jobs, loop.jobs))
            m.d.sync += ours.valid.eq(first.valid | second.valid)
            m.d.comb += ours.payload.eq(register(m, name, Mux(second.valid, second.payload, first.payload)))
        m.d.comb += jobs.room.eq(loop.jobs.room | ~loop.run)

        # The path to the arbiter is long, so a request waits for it in a register.
        asked = [block.memory.request for block in (start_up, loop)]
        chosen = Mux(asked[1].valid, asked[1].payload, asked[0].payload)
        m.d.comb += request.payload.eq(register(m, "request", chosen, enable=~request.valid))
        m.d.sync += request.valid.eq(Mux(request.valid, ~request.ready, asked[0].valid | asked[1].valid))
        for block in (start_up, loop):
            wiring.connect(m, wiring.flipped(jobs.result), block.jobs.result)
            wiring.connect(m, wiring.flipped(self.memory.response), block.memory.response)
            m.d.comb += [block.jobs.done.eq(jobs.done), block.memory.request.ready.eq(~request.valid)]

    def _reason_to_stop(self, m: Module) -> Value:
        """The status to report for it, or Status.OK. Of several, the last one here counts."""
        start_up, reason = self.start_up, Signal(STATUS)
        m.d.sync += reason.eq(start_up.fault | self.frames.fault)  # only one of them runs
        with m.If(start_up.done & (start_up.turned != start_up.wants_turned)):
            m.d.sync += reason.eq(Status.STARTING)  # the other shape of frame needs the other proposer
        with m.If(self.loop.failed):
            m.d.sync += reason.eq(Status.ENGINE)
        with m.If(self.hosted):
            m.d.sync += reason.eq(Status.HOST)
        return reason

    def _sequence(self, m: Module, reason: Value) -> None:
        start_up, loop, jobs = self.start_up, self.loop, self.jobs
        status = Signal(STATUS, init=Status.STARTING)  # to be announced
        waited = Signal(self.rest_bits + 1)
        showing = register(m, "showing", self.outcome.held.any())  # a start-up would garble the monitor's reads
        m.d.comb += [loop.announce.payload.eq(status), jobs.stop.eq(~start_up.run)]

        def wait_then(state: str, over: Value) -> None:
            m.d.sync += waited.eq(waited + 1)
            with m.If(over):
                m.d.sync += waited.eq(0)
                m.next = state

        with m.FSM():
            with m.State("drain"):
                wait_then("announce", waited[_DRAIN_BITS])
            with m.State("announce"):
                m.d.comb += loop.announce.valid.eq(1)
                with m.If(loop.announce.ready):
                    m.next = "rest"
                    with m.If(status == Status.STARTING):
                        m.next = "claim"
                    with m.If(status == Status.HOST):
                        m.next = "hosted"
            with m.State("hosted"):
                m.d.sync += [jobs.claim.eq(0), status.eq(Status.STARTING)]
                with m.If(~self.hosted):
                    m.next = "announce"
            with m.State("rest"):
                wait_then("claim", waited[-1] | self.hosted)
            with m.State("claim"):
                m.d.sync += jobs.claim.eq(1)
                with m.If(jobs.granted & ~showing):
                    wait_then("running", waited[_DRAIN_BITS])
                with m.Elif(self.hosted):
                    m.d.sync += status.eq(Status.HOST)
                    m.next = "announce"
            with m.State("running"):
                m.d.sync += [start_up.run.eq(1), loop.run.eq(start_up.done), status.eq(reason)]
                with m.If(reason != Status.OK):
                    m.d.sync += [start_up.run.eq(0), loop.run.eq(0)]
                    m.next = "drain"
