"""The smallest core that uses a memory port and a table, for testing what surrounds the cores."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.frame_store import ADDRESS_BITS
from ffp.records import Record
from hdl.ports import MEMORY_PORT, TABLE_WRITE, core_members

JOB = Record(address=ADDRESS_BITS, words=16)


class EchoCore(wiring.Component):
    """Gives the low byte of each of a run of words, plus the last byte written to its table."""

    def __init__(self) -> None:
        super().__init__({**core_members(JOB), "memory": Out(MEMORY_PORT).array(1), "table": In(TABLE_WRITE)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        port, job = self.memory[0], self.job.payload
        addend, done = Signal(8, reset_less=True), Signal(16)
        with m.If(self.table.valid):
            m.d.sync += addend.eq(self.table.payload.data)
        m.d.comb += port.request.payload.address.eq(job.address + done)
        with m.FSM():
            with m.State("ask"), m.If(self.job.valid):
                m.d.comb += Cat(port.request.valid, self.job.ready).eq(1 << (done == job.words))
                with m.If(self.job.ready):
                    m.d.sync += done.eq(0)
                with m.Elif(port.request.ready):
                    m.next = "wait"
            with m.State("wait"), m.If(port.response.valid):
                m.d.sync += self.result.payload.eq(port.response.payload + addend)
                m.next = "give"
            with m.State("give"):
                m.d.comb += self.result.valid.eq(1)
                with m.If(self.result.ready):
                    m.d.sync += done.eq(done + 1)
                    m.next = "ask"
        return m
