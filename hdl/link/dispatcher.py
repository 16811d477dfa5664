"""Carries out requests, in order, and answers each."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.wire import REPLY_HEADER, REQUEST_HEADER, SETTINGS, TABLE_WORD_BYTES, Kind, Operation
from hdl.link.ports import PACKETS
from hdl.ports import MEMORY_PORT, TABLE_WRITE, layout_of, strobe


def _job_request(cores: int) -> wiring.Signature:
    """`claim` is high while a request needs the cores. The request goes ahead once they are `free`."""
    start = data.StructLayout({"core": range(cores), "sequence": 8})
    return wiring.Signature({"claim": Out(1), "free": In(1), "load": Out(strobe(8)), "start": Out(strobe(start))})


class Dispatcher(wiring.Component):
    """Every request takes one path: its header, the reply's header, a step for each payload byte, the reply's end.

    Each state waits only for the rest of a packet that is already queued, or for something that must finish, so no
    request can wedge it. `opened` rises at the first HELLO; until then all else is refused. `sent` says that the last
    byte of the replies has left the UART.
    """

    def __init__(self, info: bytes, cores: int) -> None:
        self.info, self.cores = info, cores
        super().__init__(
            {
                "requests": In(PACKETS),
                "replies": Out(PACKETS),
                "memory": Out(MEMORY_PORT),
                "tables": Out(TABLE_WRITE).array(cores),
                "job": Out(_job_request(cores)),
                "settings": Out(strobe(SETTINGS.bits)),
                "divisor": Out(strobe(REQUEST_HEADER.widths["argument"])),
                "marked": In(1),
                "sent": In(1),
                "opened": Out(1),
                "refused": Out(1),
            }
        )
        self._header = Signal(layout_of(REQUEST_HEADER), name="header", reset_less=True)
        self._word = Signal(8 * TABLE_WORD_BYTES, name="word", reset_less=True)  # payload bytes enter at the top
        self._doing = Signal(len(Operation), name="doing", reset_less=True)  # one-hot; none if refused
        self._ended = Signal(name="ended")  # the request's end mark has been taken
        self._step = Signal(name="step")  # on to the next address

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        header = self._header
        # A reset leaves the tables as they are, so this must outlive one.
        table_written = Signal(reset_less=True)
        m.d.sync += [
            table_written.eq(table_written | Cat(table.valid for table in self.tables).any()),
            self._step.eq(0),
        ]
        with m.If(self._step):
            m.d.sync += header.argument.eq(header.argument + 1)
        reply = Signal(layout_of(REPLY_HEADER))
        m.d.comb += [
            reply.sequence.eq(header.sequence),
            reply.kind.eq(Mux(self.refused, Kind.REFUSED, Kind.OK)),
            reply.marked.eq(self.marked),
            reply.table_written.eq(table_written),
        ]
        self._share_registers(m)

        with m.FSM():
            self._admit(m)
            self._say(m, "sequence", reply.as_value()[:8], then="kind")
            self._say(m, "kind", reply.as_value()[8:], then="payload")
            self._take_payload(m)
            self._read(m)
            self._finish(m)
        return m

    def _share_registers(self, m: Module) -> None:
        header, word, request = self._header, self._word, self.memory.request.payload
        m.d.comb += [
            request.address.eq(header.argument),
            request.write.eq(self._doing[Operation.WRITE]),
            request.data.eq(word[-16:]),
            self.job.load.payload.eq(word[-8:]),
            self.job.start.payload.core.eq(header.core),
            self.job.start.payload.sequence.eq(header.sequence),
            self.settings.payload.eq(header.argument),
            self.divisor.payload.eq(header.argument),
        ]
        for table in self.tables:
            m.d.comb += [table.payload.address.eq(header.argument), table.payload.data.eq(word)]
        strobes = [self.job.load.valid, self.job.start.valid, self.settings.valid, self.divisor.valid]
        m.d.sync += Cat(*strobes, *(table.valid for table in self.tables)).eq(0)

    def _say(self, m: Module, state: str, byte: Value, then: str) -> None:
        with m.State(state):
            m.d.comb += [self.replies.valid.eq(1), self.replies.payload.byte.eq(byte)]
            with m.If(self.replies.ready):
                m.next = then

    def _admit(self, m: Module) -> None:
        header, item, doing = self._header, self.requests.payload, self._doing
        field = Signal(REQUEST_HEADER.size, init=1)  # one-hot: the header's next byte
        expected, allowed = Signal(8, reset_less=True), Signal(reset_less=True)
        with m.State("header"):
            m.d.comb += self.requests.ready.eq(1)
            with m.If(self.requests.valid):
                m.d.sync += [field.eq(Mux(item.end, 1, field.rotate_left(1))), self._ended.eq(item.end)]
                with m.If(item.end | field[-1]):
                    m.next = "compare"
            for number in range(REQUEST_HEADER.size):
                with m.If(field[number]):
                    m.d.sync += header.as_value().word_select(number, 8).eq(item.byte)
        with m.State("compare"):
            m.d.sync += [
                allowed.eq(self.opened & (header.sequence == expected)),
                doing.eq(Cat(header.operation == operation for operation in Operation)),
                self.refused.eq(self._ended | (header.operation >= len(Operation)) | (header.core >= self.cores)),
            ]
            m.next = "judge"
        with m.State("judge"):
            with m.If(self.refused | ~(allowed | doing[Operation.HELLO])):
                m.d.sync += [self.refused.eq(1), doing.eq(0)]
            with m.Else():
                m.d.sync += [expected.eq(header.sequence + 1), self.opened.eq(1)]
                m.d.sync += self.job.claim.eq(doing[Operation.RUN] | doing[Operation.TABLE])
            m.next = "wait"
        with m.State("wait"), m.If(self.job.free | ~self.job.claim):
            m.next = "sequence"

    def _take_payload(self, m: Module) -> None:
        item, doing, word = self.requests.payload, self._doing, self._word
        taken = Signal(range(TABLE_WORD_BYTES))
        with m.State("payload"):
            m.d.comb += self.requests.ready.eq(~self._ended)
            with m.If(self._ended | (self.requests.valid & item.end)):
                m.d.sync += taken.eq(0)
                m.next = "end"
            with m.Elif(self.requests.valid):
                m.d.sync += [word.eq(Cat(word[8:], item.byte)), taken.eq(taken + 1)]
                m.d.sync += self.job.load.valid.eq(doing[Operation.RUN])
                with m.If(doing[Operation.TABLE] & taken.all()):
                    m.d.sync += [table.valid.eq(self._header.core == n) for n, table in enumerate(self.tables)]
                    m.d.sync += self._step.eq(1)
                with m.If(doing[Operation.WRITE] & taken[0]):
                    m.next = "access"
                with m.Elif(doing[Operation.HELLO]):
                    m.next = "echo"
                with m.Elif(doing[Operation.READ] | doing[Operation.INFO]):
                    m.next = "count"
        self._say(m, "echo", word[-8:], then="payload")
        with m.State("access"):
            m.d.comb += self.memory.request.valid.eq(1)
            with m.If(self.memory.request.ready):
                m.d.sync += self._step.eq(1)
                with m.If(doing[Operation.WRITE]):
                    m.next = "payload"
                with m.Else():
                    m.next = "response"

    def _read(self, m: Module) -> None:
        """The payload byte, at the top of `word`, counts the words down; each passes through the low half."""
        word, response = self._word, self.memory.response
        index = self._header.argument[: (len(self.info) // 2).bit_length()]
        with m.State("count"):
            m.d.sync += word[-8:].eq(word[-8:] - 1)
            with m.If(word[-8:] == 0):
                m.next = "payload"
            with m.Elif(self._doing[Operation.READ]):
                m.next = "access"
            with m.Else():
                m.next = "info"
        with m.State("info"):
            m.d.sync += word[:16].eq(Const(int.from_bytes(self.info, "little")).word_select(index, 16))
            m.d.sync += self._step.eq(1)
            m.next = "low"
        with m.State("response"):
            m.d.sync += word[:16].eq(response.payload)
            with m.If(response.valid):
                m.next = "low"
        self._say(m, "low", word[:8], then="high")
        self._say(m, "high", word[8:16], then="count")

    def _finish(self, m: Module) -> None:
        doing = self._doing
        with m.State("end"):
            m.d.comb += [self.replies.valid.eq(1), self.replies.payload.end.eq(1)]
            with m.If(self.replies.ready):
                m.next = "act"
        with m.State("act"):
            m.d.sync += [
                self.job.start.valid.eq(doing[Operation.RUN]),
                self.settings.valid.eq(doing[Operation.CONFIGURE]),
            ]
            with m.If(~doing[Operation.BAUD] | self.sent):  # the reply leaves at the old rate
                m.d.sync += self.divisor.valid.eq(doing[Operation.BAUD])
                m.next = "rest"
        with m.State("rest"):  # the strobes see the header as it was
            m.d.sync += self.job.claim.eq(0)
            m.next = "header"
