"""Starts a frame's detect job, from the plan in memory."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ffp import frame_store
from ffp.detector.job import DetectJob
from ffp.sensor import plan
from hdl.pipeline import register
from hdl.ports import MEMORY_PORT, strobe


class Launcher(wiring.Component):
    """Copies the job's settings to the frame's slot, and loads the job. `ffp.sensor.plan` says where both lie.

    It moves one word at a time, and so takes a few thousand clocks, or about a thousandth of a frame's time.

    Ports:
        launch: The frame's slot. It is taken with the job's last byte.
        threshold: Takes the place of the plan's.
        memory: A read is answered before the next request.
        load: As in `hdl.control.ports.job_port`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "launch": In(stream.Signature(frame_store.SLOT_BITS)),
                "threshold": In(16),
                "memory": Out(MEMORY_PORT),
                "load": Out(strobe(8)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request, response, slot = self.memory.request, self.memory.response, self.launch.payload
        index = Signal(range(plan.WORDS))  # of the plan's word
        word = Signal(16, reset_less=True)
        writing = Signal()
        in_job = register(m, "in_job", index >= plan.SETTINGS_WORDS)
        is_threshold = register(m, "is_threshold", index == plan.THRESHOLD_WORD)
        is_last_setting = register(m, "is_last_setting", index == plan.SETTINGS_WORDS - 1)
        is_last_of_job = register(m, "is_last_of_job", index[: exact_log2(plan.JOB_WORDS)].all())
        # Each area starts at a multiple of its size, so its addresses need no adder.
        setting = slot << frame_store.SLOT_ADDRESS_BITS | DetectJob.settings_address(0) | index
        m.d.comb += [
            request.payload.address.eq(Mux(writing, setting, plan.ADDRESS | index)),
            request.payload.write.eq(writing),
            request.payload.data.eq(word),
            self.load.payload.eq(word),
        ]

        with m.FSM():
            with m.State("read"):
                m.d.comb += request.valid.eq(self.launch.valid)
                with m.If(request.valid & request.ready):
                    m.next = "answer"
            with m.State("answer"):
                m.d.sync += word.eq(response.payload)
                with m.If(response.valid):
                    m.next = "choose"
            with m.State("choose"):
                with m.If(is_threshold):
                    m.d.sync += word.eq(self.threshold)
                m.d.sync += writing.eq(~in_job)
                m.next = "write"
                with m.If(in_job):
                    m.next = "first byte"
            with m.State("write"):
                m.d.comb += request.valid.eq(1)
                with m.If(request.ready):
                    m.d.sync += index.eq(
                        Mux(is_last_setting, plan.SETTINGS_WORDS | slot << exact_log2(plan.JOB_WORDS), index + 1)
                    )
                    m.d.sync += writing.eq(0)
                    m.next = "read"
            with m.State("first byte"):
                m.d.comb += self.load.valid.eq(1)
                m.d.sync += word.eq(word >> 8)
                m.next = "second byte"
            with m.State("second byte"):
                m.d.comb += [self.load.valid.eq(1), self.launch.ready.eq(is_last_of_job)]
                m.d.sync += index.eq(Mux(is_last_of_job, 0, index + 1))
                m.next = "read"
        return m
