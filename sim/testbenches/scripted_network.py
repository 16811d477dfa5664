"""A stand-in for the network core, with which a test can give the detector any maps and any outputs of a check."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from ffp.engine.formats import JOB
from hdl.ports import MEMORY_PORT, core_members

LOG_ADDRESS, SCRIPT_ADDRESS = 0, 1 << 16
JOB_WORDS = JOB.size // 2
GIVE_UP = 1 << 8  # in a word of the script: ends the job there, as the watchdog would


class ScriptedNetwork(wiring.Component):
    """Appends each job to a log in the memory, and answers it with the next bytes of a script there, one a word.

    A job whose `entry` is 0 starts both afresh.
    """

    def __init__(self) -> None:
        super().__init__({**core_members(JOB), "memory": Out(MEMORY_PORT).array(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        job, request, response = self.job.payload, self.memory[0].request, self.memory[0].response
        logged, scripted, bytes_left = Signal(16), Signal(16), Signal.like(job.last_byte)
        word_number = logged[: (JOB_WORDS - 1).bit_length()]
        with m.FSM():
            with m.State("idle"), m.If(self.job.valid):
                m.d.sync += bytes_left.eq(job.last_byte)
                with m.If(job.entry == 0):
                    m.d.sync += [logged.eq(0), scripted.eq(0)]
                m.next = "log"
            with m.State("log"):
                m.d.comb += [
                    request.valid.eq(1),
                    request.payload.address.eq(LOG_ADDRESS + logged),
                    request.payload.write.eq(1),
                    request.payload.data.eq(job.as_value().word_select(word_number, 16)),
                ]
                with m.If(request.ready):
                    m.d.sync += logged.eq(logged + 1)
                    with m.If(word_number.all()):
                        m.next = "read"
            with m.State("read"):
                m.d.comb += [request.valid.eq(1), request.payload.address.eq(SCRIPT_ADDRESS + scripted)]
                with m.If(request.ready):
                    m.d.sync += scripted.eq(scripted + 1)
                    m.next = "wait"
            with m.State("wait"), m.If(response.valid):
                m.d.sync += self.result.payload.eq(response.payload)
                m.next = "answer"
                with m.If(response.payload & GIVE_UP):
                    m.next = "done"
            with m.State("answer"):
                m.d.comb += self.result.valid.eq(1)
                with m.If(self.result.ready):
                    m.d.sync += bytes_left.eq(bytes_left - 1)
                    m.next = "read"
                    with m.If(bytes_left == 0):
                        m.next = "done"
            with m.State("done"):
                m.d.comb += self.job.ready.eq(1)
                m.next = "idle"
        return m
