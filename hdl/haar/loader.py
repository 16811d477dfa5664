"""Reads the scan plan from the frame store, one strip at a time."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.haar import plan
from hdl.haar.layouts import CURRENT_STRIP, JOB
from hdl.ports import MEMORY_PORT


class StripLoader(wiring.Component):
    """Steps through the job's strips, and holds the record of the current one for the blocks that scale it.

    job: the job, steady while `run` is high.
    run: the first strip is read when this rises. It must stay high until `finished`.
    memory: reads the plan.
    strip: the current strip. `start` pulses on the first clock on which the record is whole.
    strip_done: a pulse that ends the current strip.
    finished: high from the end of the last strip until `run` falls.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "job": In(JOB),
                "run": In(1),
                "memory": Out(MEMORY_PORT),
                "strip": Out(CURRENT_STRIP),
                "strip_done": In(1),
                "finished": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request, response = self.memory.request, self.memory.response
        record = Signal(16 * plan.STRIP_WORDS, reset_less=True)
        strip_number = Signal.like(self.job.strips, reset_less=True)
        address = Signal(range(plan.STRIP_WORDS << len(strip_number)), reset_less=True)
        words_requested = Signal(range(plan.STRIP_WORDS))
        words_received = Signal(range(plan.STRIP_WORDS))
        m.d.comb += [
            self.strip.record.eq(record),
            request.payload.address.eq(frame_store.SCAN_PLAN_ADDRESS | address),
        ]

        with m.If(request.valid & request.ready):
            m.d.sync += [
                address.eq(address + 1),
                words_requested.eq(words_requested + 1),
                request.valid.eq(words_requested != plan.STRIP_WORDS - 1),
            ]
        with m.If(response.valid):
            m.d.sync += [record.eq(Cat(record[16:], response.payload)), words_received.eq(words_received + 1)]
        m.d.sync += self.strip.start.eq(0)
        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += [strip_number.eq(0), address.eq(0)]
                with m.If(self.run):
                    m.next = "NEXT"
            with m.State("NEXT"):
                m.d.sync += [words_requested.eq(0), words_received.eq(0), strip_number.eq(strip_number + 1)]
                with m.If(strip_number == self.job.strips):
                    m.next = "FINISHED"
                with m.Else():
                    m.d.sync += request.valid.eq(1)
                    m.next = "LOAD"
            with m.State("LOAD"):
                with m.If(response.valid & (words_received == plan.STRIP_WORDS - 1)):
                    m.d.sync += self.strip.start.eq(1)
                    m.next = "SCAN"
            with m.State("SCAN"):
                with m.If(self.strip_done):
                    m.next = "NEXT"
            with m.State("FINISHED"):
                m.d.comb += self.finished.eq(1)
                with m.If(~self.run):
                    m.next = "IDLE"
        return m
