"""Carries out requests, in order, and answers each."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.wire import REPLY_HEADER, REQUEST_HEADER, SETTINGS, TABLE_WORD_BYTES, Kind, Operation
from hdl.link.ports import PACKETS
from hdl.ports import MEMORY_PORT, TABLE_WRITE, layout_of, strobe

_SETTINGS = wiring.Signature({"change": Out(strobe(SETTINGS.bits)), "current": In(layout_of(SETTINGS))})
_BAUD = wiring.Signature({"divisor": Out(strobe(REQUEST_HEADER.widths["argument"])), "all_sent": In(1)})


def _job_request(cores: int) -> wiring.Signature:
    """`claim` is high while a request needs the cores. The request goes ahead once they are `free`."""
    start = data.StructLayout({"core": range(cores), "sequence": 8})
    return wiring.Signature({"claim": Out(1), "free": In(1), "load": Out(strobe(8)), "start": Out(strobe(start))})


class Dispatcher(wiring.Component):
    """Carries out the host's requests, one at a time, and answers each with OK or REFUSED.

    Every request takes the same path through the states: its header, the reply's header, a step for each payload byte,
    and the reply's end. Each state waits only for the rest of a packet that is already queued, or for something that
    must finish, so no request can leave it stuck.

    Ports:
        requests: Packets that have passed their CRC. An empty one stands for a damaged request.
        replies: One packet for each request.
        memory: For READ and WRITE. A read is answered before the next is asked.
        tables[i]: For TABLE: a word on the clock after its fourth byte.
        job: For RUN and TABLE. A job's bytes go to `load` as they come, and `start` follows the reply.
        settings: For CONFIGURE. `change` follows the reply, and each reply shows `current.marked`.
        baud: For BAUD. `divisor` waits for `all_sent`, so that the reply leaves at the old rate.
        status.greeted: Rises at the first HELLO. Until then every other request is refused.
        status.refused: Says whether the latest request was.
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
                "settings": Out(_SETTINGS),
                "baud": Out(_BAUD),
                "status": Out(wiring.Signature({"greeted": Out(1), "refused": Out(1)})),
            }
        )
        self._header = Signal(layout_of(REQUEST_HEADER), name="header", reset_less=True)
        self._word = Signal(8 * TABLE_WORD_BYTES, name="word", reset_less=True)  # payload bytes enter at the top
        self._doing = Signal(len(Operation), name="operation", reset_less=True)  # one-hot; none if refused
        self._ended = Signal(name="ended")  # the request's end mark has been taken
        self._next_address = Signal(name="next_address")

    def elaborate(self, platform: object) -> Module:
        m = Module()
        header = self._header
        # A reset leaves the tables as they are, so this must outlive one.
        table_written = Signal(reset_less=True)
        m.d.sync += [
            table_written.eq(table_written | Cat(table.valid for table in self.tables).any()),
            self._next_address.eq(0),
        ]
        with m.If(self._next_address):
            m.d.sync += header.argument.eq(header.argument + 1)
        reply = Signal(layout_of(REPLY_HEADER))
        m.d.comb += [
            reply.sequence.eq(header.sequence),
            reply.kind.eq(Mux(self.status.refused, Kind.REFUSED, Kind.OK)),
            reply.marked.eq(self.settings.current.marked),
            reply.table_written.eq(table_written),
        ]
        self._drive_payloads(m)

        with m.FSM():
            self._take_header(m)
            self._send_byte(m, "sequence", reply.as_value()[:8], then="kind")
            self._send_byte(m, "kind", reply.as_value()[8:], then="payload")
            self._take_payload(m)
            self._read(m)
            self._finish(m)
        return m

    def _drive_payloads(self, m: Module) -> None:
        header, word, request = self._header, self._word, self.memory.request.payload
        m.d.comb += [
            request.address.eq(header.argument),
            request.write.eq(self._doing[Operation.WRITE]),
            request.data.eq(word[-16:]),
            self.job.load.payload.eq(word[-8:]),
            self.job.start.payload.core.eq(header.core),
            self.job.start.payload.sequence.eq(header.sequence),
            self.settings.change.payload.eq(header.argument),
            self.baud.divisor.payload.eq(header.argument),
        ]
        for table in self.tables:
            m.d.comb += [table.payload.address.eq(header.argument), table.payload.data.eq(word)]
        # Each strobe falls again unless a state raises it.
        strobes = [self.job.load.valid, self.job.start.valid, self.settings.change.valid, self.baud.divisor.valid]
        m.d.sync += Cat(*strobes, *(table.valid for table in self.tables)).eq(0)

    def _send_byte(self, m: Module, state: str, byte: Value, then: str) -> None:
        with m.State(state):
            m.d.comb += [self.replies.valid.eq(1), self.replies.payload.byte.eq(byte)]
            with m.If(self.replies.ready):
                m.next = then

    def _take_header(self, m: Module) -> None:
        header, item, doing = self._header, self.requests.payload, self._doing
        header_byte = Signal(REQUEST_HEADER.size, init=1)  # one-hot: the header's next byte
        expected_sequence = Signal(8, reset_less=True)
        in_order = Signal(reset_less=True)
        with m.State("header"):
            m.d.comb += self.requests.ready.eq(1)
            with m.If(self.requests.valid):
                m.d.sync += [header_byte.eq(Mux(item.end, 1, header_byte.rotate_left(1))), self._ended.eq(item.end)]
                with m.If(item.end | header_byte[-1]):
                    m.next = "compare"
            for number in range(REQUEST_HEADER.size):
                with m.If(header_byte[number]):
                    m.d.sync += header.as_value().word_select(number, 8).eq(item.byte)
        with m.State("compare"):
            m.d.sync += [
                in_order.eq(self.status.greeted & (header.sequence == expected_sequence)),
                doing.eq(Cat(header.operation == operation for operation in Operation)),
                self.status.refused.eq(
                    self._ended | (header.operation >= len(Operation)) | (header.core >= self.cores)
                ),
            ]
            m.next = "accept"
        with m.State("accept"):
            with m.If(self.status.refused | ~(in_order | doing[Operation.HELLO])):
                m.d.sync += [self.status.refused.eq(1), doing.eq(0)]
            with m.Else():
                m.d.sync += [expected_sequence.eq(header.sequence + 1), self.status.greeted.eq(1)]
                m.d.sync += self.job.claim.eq(doing[Operation.RUN] | doing[Operation.TABLE])
            m.next = "wait"
        with m.State("wait"), m.If(self.job.free | ~self.job.claim):
            m.next = "sequence"

    def _take_payload(self, m: Module) -> None:
        item, doing, word = self.requests.payload, self._doing, self._word
        word_bytes = Signal(range(TABLE_WORD_BYTES))
        with m.State("payload"):
            m.d.comb += self.requests.ready.eq(~self._ended)
            with m.If(self._ended | (self.requests.valid & item.end)):
                m.d.sync += word_bytes.eq(0)
                m.next = "end"
            with m.Elif(self.requests.valid):
                m.d.sync += [word.eq(Cat(word[8:], item.byte)), word_bytes.eq(word_bytes + 1)]
                m.d.sync += self.job.load.valid.eq(doing[Operation.RUN])
                with m.If(doing[Operation.TABLE] & word_bytes.all()):
                    m.d.sync += [table.valid.eq(self._header.core == n) for n, table in enumerate(self.tables)]
                    m.d.sync += self._next_address.eq(1)
                with m.If(doing[Operation.WRITE] & word_bytes[0]):
                    m.next = "access"
                with m.Elif(doing[Operation.HELLO]):
                    m.next = "echo"
                with m.Elif(doing[Operation.READ] | doing[Operation.INFO]):
                    m.next = "count"
        self._send_byte(m, "echo", word[-8:], then="payload")
        with m.State("access"):
            m.d.comb += self.memory.request.valid.eq(1)
            with m.If(self.memory.request.ready):
                m.d.sync += self._next_address.eq(1)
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
            m.d.sync += self._next_address.eq(1)
            m.next = "low"
        with m.State("response"):
            m.d.sync += word[:16].eq(response.payload)
            with m.If(response.valid):
                m.next = "low"
        self._send_byte(m, "low", word[:8], then="high")
        self._send_byte(m, "high", word[8:16], then="count")

    def _finish(self, m: Module) -> None:
        doing = self._doing
        with m.State("end"):
            m.d.comb += [self.replies.valid.eq(1), self.replies.payload.end.eq(1)]
            with m.If(self.replies.ready):
                m.next = "act"
        with m.State("act"):
            m.d.sync += [
                self.job.start.valid.eq(doing[Operation.RUN]),
                self.settings.change.valid.eq(doing[Operation.CONFIGURE]),
            ]
            with m.If(~doing[Operation.BAUD] | self.baud.all_sent):
                m.d.sync += self.baud.divisor.valid.eq(doing[Operation.BAUD])
                m.next = "hold"
        with m.State("hold"):  # keeps the header steady for the strobes that "act" raised
            m.d.sync += self.job.claim.eq(0)
            m.next = "header"
