"""Keeps a frame's faces, and sends the report of those that are distinct, largest first."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.sensor.faces import MAX_CONSIDERED
from ffp.sensor.report import FACE, HEADER, MAX_FACES, Status
from hdl.pipeline import register
from hdl.ports import layout_of
from hdl.ram import Ram
from hdl.report.comparer import Comparer
from hdl.report.ports import FRAME, REPORTS, STATUS_BITS
from hdl.report.slots import SLOT_ADDRESS, SLOT_WRITES, WORD_BITS
from hdl.report.timer import settled


class FaceList(wiring.Component):
    """Compares every face with every other to drop the doubles, and then picks the largest of the rest in turn.

    A face that is dropped hides no other. So the comparisons are made again until they change nothing, which for most
    frames is the first time.

    Ports:
        slot: The faces' words. None may come while `status` is valid.
        status: Asks for a report, and is taken after its last byte. With any but OK the faces are dropped.
        frame: Steady while `status` is valid.
        report: A byte every 5 clocks at most. With n faces and no doubles it begins after about 40 * n * n clocks.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "slot": In(SLOT_WRITES),
                "status": In(stream.Signature(STATUS_BITS)),
                "frame": In(FRAME),
                "report": Out(REPORTS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(WORD_BITS, 1 << SLOT_ADDRESS.size, name="face_slots")
        read_latency = 1 + ram.latency
        m.submodules.comparer = comparer = Comparer(read_latency)

        stored = Signal(range(MAX_CONSIDERED + 1))
        written, storing = self.slot.payload, self.slot.valid & (stored != MAX_CONSIDERED)
        m.d.comb += [
            ram.write.enable.eq(register(m, "write_enable", storing)),
            ram.write.address.eq(register(m, "write_address", Cat(written.word, stored))),
            ram.write.data.eq(register(m, "write_data", written.value)),
        ]
        with m.If(storing & written.complete):
            m.d.sync += stored.eq(stored + 1)

        subject, other = Signal.like(stored, name="subject"), Signal.like(comparer.other, name="other")
        m.d.comb += [comparer.subject.eq(subject), comparer.other.eq(other), comparer.word.eq(ram.read[0].data)]
        last_other = register(m, "last_other", other + 1 == stored)
        with m.If(comparer.done):
            m.d.sync += other.eq(Mux(last_other, 0, other + 1))
        waiting = Signal(MAX_CONSIDERED, reset_less=True)  # the slots whose faces are distinct and not yet sent
        other_waits = register(m, "other_waits", waiting.bit_select(other, 1))
        count = Signal(range(MAX_FACES + 1))  # of the faces still to send
        subject_waits = register(m, "subject_waits", waiting.bit_select(comparer.subject, 1))
        distinct = Signal()
        changed = Signal()
        found = Signal()

        position = Signal(range(FACE.size))
        in_header = Signal()
        fetching = Signal()
        address = Mux(comparer.run, comparer.address, Cat(position[1:], subject))
        m.d.comb += ram.read[0].address.eq(register(m, "read_address", address))
        fetched = settled(m, "fetched", read_latency, fetching)
        record_ends = register(m, "record_ends", position == Mux(in_header, HEADER.size, FACE.size) - 1)
        header_byte = register(m, "header_byte", self._header(m, count).word_select(position[:3], 8))
        face_byte = ram.read[0].data[1:].word_select(position[0], 8)

        with m.FSM(name="face_list"):
            with m.State("COLLECT"):
                m.d.sync += [subject.eq(0), waiting.eq(-1), in_header.eq(1)]
                with m.If(self.status.valid):
                    with m.If(self.status.payload != Status.OK):
                        m.d.sync += stored.eq(0)
                    m.next = "NEXT_SUBJECT"
            with m.State("NEXT_SUBJECT"):
                m.d.sync += distinct.eq(1)
                with m.If(subject != stored):
                    m.next = "FIND_DOUBLE"
                with m.Elif(changed):
                    m.d.sync += [subject.eq(0), count.eq(0), changed.eq(0)]
                with m.Else():
                    m.next = "FETCH"
            with m.State("FIND_DOUBLE"):
                m.d.comb += comparer.run.eq(1)
                with m.If(comparer.done):
                    m.d.sync += distinct.eq(distinct & ~(other_waits & comparer.other_hides))
                    with m.If(last_other):
                        m.next = "MARK"
            with m.State("MARK"):
                m.d.sync += [waiting.bit_select(comparer.subject, 1).eq(distinct), subject.eq(subject + 1)]
                m.d.sync += count.eq(count + (distinct & (count != MAX_FACES)))
                m.d.sync += changed.eq(changed | (distinct != subject_waits))
                m.next = "NEXT_SUBJECT"
            with m.State("FIND_LARGEST"):
                m.d.comb += comparer.run.eq(1)
                with m.If(comparer.done):
                    with m.If(other_waits & (~found | comparer.other_precedes)):
                        m.d.sync += [subject.eq(other), found.eq(1)]
                    with m.If(last_other):
                        m.next = "UNMARK"
            with m.State("UNMARK"):
                m.d.sync += [waiting.bit_select(comparer.subject, 1).eq(0), count.eq(count - 1)]
                m.d.sync += [in_header.eq(0), found.eq(0)]
                m.next = "FETCH"
            with m.State("FETCH"):
                m.d.comb += fetching.eq(1)
                m.d.sync += [
                    self.report.payload.byte.eq(Mux(in_header, header_byte, face_byte)),
                    self.report.payload.last.eq(record_ends & (count == 0)),
                    self.report.valid.eq(fetched),
                ]
                with m.If(fetched):
                    m.next = "OFFER"
            with m.State("OFFER"):
                with m.If(self.report.ready):
                    m.d.sync += [position.eq(Mux(record_ends, 0, position + 1)), self.report.valid.eq(0)]
                    with m.If(self.report.payload.last):
                        m.next = "SENT"
                    with m.Elif(record_ends):
                        m.next = "FIND_LARGEST"
                    with m.Else():
                        m.next = "FETCH"
            with m.State("SENT"):
                m.d.comb += self.status.ready.eq(1)
                m.d.sync += stored.eq(0)
                m.next = "COLLECT"
        return m

    def _header(self, m: Module, count: Value) -> Value:
        header: data.View = Signal(layout_of(HEADER))
        m.d.comb += [
            header.frame.eq(self.frame.number),
            header.status.eq(self.status.payload),
            header["count"].eq(count),
            header["width"].eq(self.frame.width),
            header.height.eq(self.frame.height),
        ]
        return header.as_value()
