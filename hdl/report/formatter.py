"""Writes each report out in its three forms, by the steps of `hdl.report.template`."""

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.sensor.faces import NAMES
from ffp.sensor.packet import PACKET_FACES
from ffp.sensor.registers import MAX_CLASSES, NAME_BYTES
from ffp.sensor.report import CHECKSUM_POLYNOMIAL, CHECKSUM_START, FACE, HEADER, MAX_FACES
from hdl.pipeline import register
from hdl.ports import BYTES, strobe
from hdl.report.ports import PIXEL_BITS, REPORTS
from hdl.report.store import PAGE_BYTES, PAGES, STATUS_NAMES, STORE_READS, STORE_WRITES
from hdl.report.template import READS_FIELD, STEPS, Operation

_STEP = data.StructLayout({"operation": Operation, "argument": 8, "of_face": 1, "wide": 1})
_POWERS_OF_TEN = (10_000, 1000, 100, 10, 1)


class Formatter(wiring.Component):
    """Fills a page of the store with a report and its packet, publishes it, and then writes its line.

    Ports:
        report: Stalls for 10 clocks after each byte, and after the last until the line is written.
        free, write, read, publish: A `ReportStore`'s.
        has_faces: Of the report that is being published.
        line_wanted: If it is low when a page is published, that report has no line.
        line: At most a byte in 11 clocks.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "report": In(REPORTS),
                "free": In(range(PAGES)),
                "write": Out(STORE_WRITES),
                "read": Out(STORE_READS),
                "publish": Out(strobe(range(PAGES))),
                "has_faces": Out(1),
                "line_wanted": In(1),
                "line": Out(BYTES),
            }
        )
        self._number = Signal(range(len(STEPS)), name="step_number")
        self._step = Signal(_STEP, name="step", reset_less=True)
        self._round = Signal(range(NAME_BYTES), name="round", reset_less=True)  # which digit or character is due
        self._page = Signal(range(PAGES), name="page")
        self._offset = Signal(range(PAGE_BYTES), name="offset")  # of the next byte in the page
        self._on_line = Signal(name="on_line")
        self._face_offset = Signal(range(PAGE_BYTES), name="face_offset", reset_less=True)
        self._faces_left = Signal(range(MAX_FACES + 1), name="faces_left", reset_less=True)
        self._value = Signal(PIXEL_BITS + 8, name="value", reset_less=True)
        self._divisor = Signal(range(_POWERS_OF_TEN[0] + 1), name="divisor", reset_less=True)
        self._byte = Signal(8, name="byte", reset_less=True)  # that is put out; a quotient is counted in it
        self._again = Signal(name="again", reset_less=True)  # the step goes on after this byte
        self._checksum = Signal(16, name="checksum", reset_less=True)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        step, value, byte, checksum = self._step, self._value, self._byte, self._checksum
        with m.Switch(self._number):
            for number, fields in enumerate(STEPS):
                with m.Case(number):
                    m.d.sync += step.eq(_STEP.const(fields._asdict()))
        m.d.comb += [
            self.write.payload.address.eq(Cat(self._offset, self._page)),
            self.write.payload.byte.eq(byte),
            self.line.payload.eq(byte),
            self.publish.payload.eq(self._page),
        ]

        operation, read = step.operation, self.read.byte
        difference = register(m, "difference", value - self._divisor)
        in_view = register(m, "in_view", operation == Operation.ACROSS_VIEW)
        last_digit = register(m, "last_digit", self._round == len(_POWERS_OF_TEN) - 1)
        has_digits = Signal(reset_less=True)
        bit = Signal(range(8))

        with m.FSM(name="formatter") as fsm:
            with m.State("FETCH"):
                m.d.sync += [value.eq(0), self._round.eq(0), has_digits.eq(0)]
                m.next = "BEGIN"
            with m.State("BEGIN"):
                with m.If(operation == Operation.TAKE_REPORT):
                    m.d.sync += [self._page.eq(self.free), self._on_line.eq(0), checksum.eq(CHECKSUM_START)]
                with m.If(step.wide):
                    m.next = "READ_HIGH"
                with m.Elif(operation & READS_FIELD):
                    m.next = "READ_LOW"
                with m.Else():
                    m.next = "RUN"
            with m.State("READ_HIGH"):
                with m.If(read.valid):
                    m.d.sync += value.eq(Cat(read.payload, value))
                    m.next = "READ_LOW"
            with m.State("READ_LOW"):
                with m.If(read.valid):
                    m.d.sync += value.eq(Cat(read.payload, value))
                    m.next = "RUN"
            with m.State("RUN"):
                self._run(m)
            with m.State("LESSEN"):
                m.d.sync += value.eq(difference)
                m.next = "NEXT_DIGIT"
            with m.State("NEXT_DIGIT"):
                m.d.sync += [self._divisor.eq(Array(_POWERS_OF_TEN)[self._round[:3]]), byte.eq(0)]
                m.next = "SUBTRACT"
            with m.State("SUBTRACT"):  # `difference` is being worked out
                m.next = "DIVIDE"
            with m.State("DIVIDE"):
                with m.If(difference[-1] | byte.all()):
                    m.next = "QUOTIENT"
                with m.Else():
                    m.d.sync += [value.eq(difference), byte.eq(byte + 1), has_digits.eq(1)]
                    m.next = "SUBTRACT"
            with m.State("QUOTIENT"):
                m.d.sync += [self._again.eq(~in_view & ~last_digit), self._round.eq(self._round + 1)]
                with m.If(~in_view):
                    m.d.sync += byte[4:].eq(ord("0") >> 4)
                with m.If(in_view | has_digits | last_digit):
                    m.next = "PUT"
                with m.Else():
                    m.next = "NEXT_DIGIT"
            with m.State("READ_CHARACTER"):
                m.d.sync += [byte.eq(read.payload), self._again.eq(1)]
                with m.If(read.valid):
                    m.d.sync += self._round.eq(self._round + 1)
                    with m.If((read.payload == 0) | self._round.all()):
                        m.next = "NEXT_STEP"
                    with m.Else():
                        m.next = "PUT"
            with m.State("PUT"):
                m.d.comb += [self.line.valid.eq(self._on_line), self.write.valid.eq(~self._on_line)]
                with m.If(Mux(self._on_line, self.line.ready, self.write.ready)):
                    m.d.sync += self._offset.eq(self._offset + ~self._on_line)
                    m.next = "ADD_TO_CHECKSUM"
            with m.State("ADD_TO_CHECKSUM"):
                m.d.sync += [bit.eq(bit + 1), byte.eq(byte >> 1)]
                with m.If(operation != Operation.CHECKSUM_DIGIT):
                    m.d.sync += checksum.eq(checksum >> 1 ^ Mux(checksum[0] ^ byte[0], CHECKSUM_POLYNOMIAL, 0))
                with m.If(bit.all() & self._again):
                    m.next = "RUN"
                with m.Elif(bit.all()):
                    m.next = "NEXT_STEP"
            with m.State("NEXT_STEP"):
                m.d.sync += self._number.eq(self._number + 1)
                m.next = "FETCH"

        self._ask_for_bytes(m, *map(fsm.ongoing, ("READ_HIGH", "READ_LOW", "READ_CHARACTER")))
        return m

    def _run(self, m: Module) -> None:
        """The state in which a step, whose field has been read, does its work or begins it."""
        step, value, byte = self._step, self._value, self._byte

        def put(content: Value) -> None:
            m.d.sync += byte.eq(content)
            m.next = "PUT"

        def go_to(number: Value | int) -> None:
            m.d.sync += self._number.eq(number)
            m.next = "FETCH"

        m.d.sync += [self._again.eq(0), byte.eq(0)]
        m.next = "NEXT_STEP"
        with m.Switch(step.operation):
            with m.Case(Operation.TAKE_REPORT):
                m.d.comb += self.report.ready.eq(1)
                m.d.sync += self._again.eq(~self.report.payload.last)
                put(self.report.payload.byte)
                with m.If(~self.report.valid):
                    m.next = "RUN"
            with m.Case(Operation.LITERAL):
                put(step.argument)
            with m.Case(Operation.CHECKSUM_BYTE):
                put(self._checksum[:8])  # adding this to the checksum shifts the other byte into its place
            with m.Case(Operation.CHECKSUM_DIGIT):
                digits = Array(Const(digit, 8) for digit in b"0123456789ABCDEF")
                put(digits[self._checksum.word_select(step.argument[:2], 4)])
            with m.Case(Operation.PAD):
                m.d.sync += self._again.eq(1)
                with m.If(self._offset != step.argument):
                    m.next = "PUT"
            with m.Case(Operation.RESTART_CHECKSUM):
                m.d.sync += self._checksum.eq(CHECKSUM_START)
            with m.Case(Operation.PUBLISH):
                m.d.comb += self.publish.valid.eq(1)
                m.d.sync += self._on_line.eq(1)
                with m.If(~self.line_wanted):
                    go_to(0)
            with m.Case(Operation.COUNT_FACES):
                count = value[: len(self._faces_left)]
                in_packet = Mux(count < PACKET_FACES, count, PACKET_FACES)
                m.d.sync += [self._faces_left.eq(Mux(self._on_line, count, in_packet)), self.has_faces.eq(count != 0)]
                m.d.sync += self._face_offset.eq(HEADER.size - FACE.size)
                with m.If(~self._on_line):
                    put(in_packet)
            with m.Case(Operation.NEXT_FACE):
                m.d.sync += [self._faces_left.eq(self._faces_left - 1)]
                m.d.sync += self._face_offset.eq(self._face_offset + FACE.size)
                with m.If(self._faces_left == 0):
                    go_to(step.argument)
            with m.Case(Operation.GO_TO):
                go_to(step.argument)
            with m.Case(Operation.COPY):
                put(value[:8])
            with m.Case(Operation.SET_DIVISOR):
                m.d.sync += self._divisor.eq(value[:PIXEL_BITS])
            with m.Case(Operation.ACROSS_VIEW):
                m.d.sync += value.eq(value << 8)
                m.next = "SUBTRACT"
            with m.Case(Operation.DECIMAL, Operation.DECIMAL_LESS_DIVISOR):
                with m.If((step.operation == Operation.DECIMAL_LESS_DIVISOR) & (self._round == 0)):
                    m.next = "LESSEN"
                with m.Else():
                    m.next = "NEXT_DIGIT"
            with m.Case(Operation.STATUS_NAME, Operation.CLASS_NAME):
                m.next = "READ_CHARACTER"

    def _ask_for_bytes(self, m: Module, high: Value, low: Value, character: Value) -> None:
        """Makes one read of the store in each of those states."""
        step = self._step
        address = self.read.address
        asked = Signal()
        field = (step.argument + Mux(step.of_face, self._face_offset, 0))[: len(self._offset)]
        name = Cat(self._round, self._value[: (MAX_CLASSES - 1).bit_length()])
        names = Mux(step.operation == Operation.CLASS_NAME, NAMES, STATUS_NAMES)
        m.d.sync += address.payload.eq(Mux(character, names | name, Cat(field | high, self._page)))
        with m.If((high | low | character) & ~asked):
            m.d.sync += [address.valid.eq(1), asked.eq(1)]
        with m.Elif(address.ready):
            m.d.sync += address.valid.eq(0)
        with m.If(self.read.byte.valid):
            m.d.sync += asked.eq(0)
