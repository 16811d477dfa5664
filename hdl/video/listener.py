"""Listens to the sensor's reports, and keeps the newest for the next frame on the monitor."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.frame_store import SLOT_BITS, SLOTS
from ffp.sensor.report import FACE, HEADER, Status
from ffp.video import Screen, labels
from hdl.pipeline import delay, register
from hdl.ports import layout_of, strobe
from hdl.report.ports import REPORTS
from hdl.video.ports import FACE_ADDRESS, FACE_WORDS, LABEL_WRITE, PLACE_BITS, VIEW

REPORT_BYTES = strobe(REPORTS.members["payload"].shape)
MOST_HELD_SLOTS = 2  # the one that is shown and, for up to a frame of the monitor's, the next
_NO_REPORT = {"status": Status.STARTING}
_PIXEL_STAGE = 2  # the clocks from a word's second byte to the register `pixel`
_DOT_STAGE = _PIXEL_STAGE + 1


class Listener(wiring.Component):
    """Writes a report's faces, in dots, to the list that is not being shown. At `swap` the two lists change places.

    A report that has not been shown by the time of the next is dropped.

    Ports:
        report: At most a byte a clock.
        slot: Of the report's frame. It counts on the clock of the report's first byte.
        swap: High for a clock between the monitor's frames.
        shown: Changes only on the clock after `swap`.
        held: A bit for each slot that is shown or may be next. It rises `latency` clocks after a report's first byte.
        faces: Writes to the label memory.
    """

    latency = 2

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        super().__init__(
            {
                "report": In(REPORT_BYTES),
                "slot": In(SLOT_BITS),
                "swap": In(1),
                "shown": Out(VIEW, init=_NO_REPORT),
                "held": Out(SLOTS),
                "faces": Out(LABEL_WRITE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid, byte, last = self.report.valid, self.report.payload.byte, self.report.payload.last
        shown = self.shown
        coming = Signal(VIEW, init=_NO_REPORT)
        complete = Signal()  # `coming` is a whole report that has not been shown
        index = Signal(range(HEADER.size + FACE.size))  # of the byte; it goes round the last face's again and again
        face = Signal(FACE_ADDRESS["face"].shape)

        with m.If(self.swap & complete):
            m.d.sync += [shown.eq(coming), shown.bank.eq(~shown.bank), complete.eq(0)]
        with m.If(valid):
            m.d.sync += [index.eq(index + 1), complete.eq(last)]
            with m.Switch(index):
                with m.Case(0):
                    m.d.sync += [coming.slot.eq(self.slot), coming.has_picture.eq(1), face.eq(0)]
                with m.Case(_byte_of(layout_of(HEADER), "status")):
                    m.d.sync += [coming.status.eq(byte), coming.has_picture.eq(byte == Status.OK)]
                with m.Case(_byte_of(layout_of(HEADER), "count")):
                    m.d.sync += coming.count.eq(byte)
                with m.Case(_byte_of(layout_of(HEADER), "width")):
                    m.d.sync += coming.turned.eq(coming.has_picture & (byte == self.screen.height % 256))
                with m.Case(HEADER.size + FACE.size - 1):
                    m.d.sync += [index.eq(HEADER.size), face.eq(face + 1)]
            with m.If(last):
                m.d.sync += index.eq(0)
        m.d.sync += self.held.eq(shown.has_picture << shown.slot | coming.has_picture << coming.slot)
        self._write_faces(m, index, Cat(face, ~shown.bank), coming.turned)
        return m

    def _write_faces(self, m: Module, index: Value, place_in_lists: Value, turned: Value) -> None:
        """Takes each of a face's 16-bit fields as its high byte arrives, and scales a place from pixels to dots."""
        valid, byte = self.report.valid, self.report.payload.byte
        word = Signal(FACE_ADDRESS["word"].shape)
        wanted = Signal()
        is_place = Signal()
        is_outside = Signal()  # a report gives the row and the column after a box
        with m.Switch(index):
            for number, name in enumerate(FACE_WORDS):
                with m.Case(HEADER.size + _byte_of(layout_of(FACE), name) + 1):
                    m.d.comb += [word.eq(number), wanted.eq(1), is_place.eq(name != "expression")]
                    m.d.comb += is_outside.eq(name in ("right", "bottom"))
        low_byte = register(m, "low_byte", byte, enable=valid)
        given = register(m, "given", Cat(low_byte, byte[0] & is_place))
        pixel = register(m, "pixel", given - delay(m, "is_outside", is_outside), shape=PLACE_BITS)
        shrinks = delay(m, "shrinks", is_place & turned, _PIXEL_STAGE)
        dot = register(m, "dot", (pixel << 1) + Mux(shrinks, pixel, pixel << 1) >> 2, shape=PLACE_BITS)
        m.d.comb += [
            self.faces.valid.eq(delay(m, "wanted", valid & wanted, _DOT_STAGE, reset=True)),
            self.faces.payload.address.eq(labels.FACES | delay(m, "address", Cat(word, place_in_lists), _DOT_STAGE)),
            self.faces.payload.data.eq(dot),
        ]


def _byte_of(layout: data.StructLayout, name: str) -> int:
    return layout[name].offset // 8
