"""From a detect job's result to a report, as `ffp.sensor.faces.FaceTables.faces` has it."""

from amaranth import Module, Mux, ResetInserter, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.sensor.report import Status
from hdl.link.ports import PACKETS
from hdl.report.decoder import FaceDecoder
from hdl.report.face_list import FaceList
from hdl.report.ports import FACE_TABLE_WRITE, FRAME, PERCENT_BITS, REPORTS


class FaceTable(wiring.Component):
    """Decodes the faces as they come, and at the result's end sends the report.

    Ports:
        result: The bytes of a detect job that has an expression network, and then an `end` whose byte is a `Status`.
            Each `end` gives one report, and is taken after that report's last byte. With any status but OK the report
            has no faces, so an `end` may come alone or cut a result short.
        broken: The latest `end` had the status OK, though the result had the wrong length. Its report then has the
            status ENGINE. It is valid from the report's first byte.
        frame: The picture that the job searched. Steady from the result's first byte until its `end` is taken.
        report: See `FaceList`.
        tables: Must not be written during a result. A reset keeps them.
        threshold: The detect job's for `least_confidence`. Between results, it follows a change within 5 clocks.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "result": In(PACKETS),
                "broken": Out(1),
                "frame": In(FRAME),
                "report": Out(REPORTS),
                "tables": In(FACE_TABLE_WRITE),
                "least_confidence": In(PERCENT_BITS),
                "threshold": Out(signed(16)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ending = Signal()
        decoder, faces = FaceDecoder(), FaceList()
        m.submodules.decoder, m.submodules.faces = ResetInserter(ending)(decoder), faces
        wiring.connect(m, wiring.flipped(self.tables), decoder.tables)
        wiring.connect(m, decoder.slot, faces.slot)
        wiring.connect(m, faces.report, wiring.flipped(self.report))

        item = self.result.payload
        m.d.comb += [
            decoder.frame.eq(self.frame),
            faces.frame.eq(self.frame),
            decoder.least_confidence.eq(self.least_confidence),
            self.threshold.eq(decoder.threshold),
            decoder.result.payload.eq(item.byte),
            decoder.result.valid.eq(self.result.valid & ~item.end),
            self.result.ready.eq(Mux(item.end, faces.status.ready, decoder.result.ready)),
            faces.status.valid.eq(ending),
        ]
        with m.If(~ending & self.result.valid & item.end & decoder.result.ready):
            broken = (item.byte == Status.OK) & ~decoder.whole
            m.d.sync += [ending.eq(1), self.broken.eq(broken)]
            m.d.sync += faces.status.payload.eq(Mux(broken, Status.ENGINE, item.byte))
        with m.If(faces.status.ready):
            m.d.sync += ending.eq(0)
        return m
