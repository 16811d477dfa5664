"""The sensor's whole path on its own: from a frame to its faces, each with its expression."""

from dataclasses import asdict, replace

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.detector.job import LIMITS_CELL, LIST_CELL, DetectJob
from ffp.detector.proposer import MIN_SIDE
from ffp.engine import NetworkSizes, compile_network, compile_proposer
from ffp.errors import FfpError, require_range
from ffp.scratch import ScratchSizes
from ffp.sensor.faces import MIN_FACE_SIDE, START_SETTINGS, FaceTables
from ffp.sensor.image import entry_after
from ffp.sensor.registers import Settings
from ffp.sensor.report import FACE, HEADER, MAX_FACES, Status
from ffp.sensor.spec import SensorSpec
from hdl.detector import DetectorCore
from hdl.link.ports import PACKET_ITEM
from hdl.network import NetworkCore
from hdl.pipeline import Skid
from hdl.ports import BYTES
from hdl.report import FaceTable
from hdl.report.ports import FACE_TABLE_WRITE, PIXEL_BITS
from hdl.standalone.job_register import WithJobRegister
from hdl.standalone.markdown import code, table
from hdl.standalone.memories import Area
from hdl.standalone.packets import Gatherer
from hdl.standalone.pictures import grey_portrait, noise
from hdl.standalone.setup import SLOT, Setup

_SEGMENTS_MARK = 1 << frame_store.MAPS_BITS  # is set at both ends of the room after the maps


class FaceCore(wiring.Component):
    """The detector core and the face table, as one core whose result is a FACE record for each face.

    Ports:
        job: A detect job that has an expression network, on a frame of `size`.
        result: The records' bytes, largest face first. They start once the whole frame has been searched.
        failed: High with `job.ready` if the detect job broke off.
        table: Takes `FaceTables.words`.
        memory, scratch: The detector core's.
    """

    def __init__(self, detector: DetectorCore, size: tuple[int, int]) -> None:
        self.detector, self.size = WithJobRegister(detector), size
        own = {"result": Out(BYTES), "failed": Out(1), "table": In(FACE_TABLE_WRITE)}
        super().__init__({**self.detector.signature.members, **own})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.detector = detector = self.detector
        m.submodules.skid = skid = Skid(PACKET_ITEM)
        m.submodules.faces = faces = FaceTable()
        for inner, outer in zip([detector.scratch, *detector.memory], [self.scratch, *self.memory], strict=True):
            wiring.connect(m, inner, wiring.flipped(outer))
        wiring.connect(m, wiring.flipped(self.table), faces.tables)
        wiring.connect(m, skid.output, faces.result)
        m.d.comb += [
            detector.job.payload.eq(self.job.payload),
            detector.result.ready.eq(skid.input.ready),
            faces.frame.width.eq(self.size[0]),
            faces.frame.height.eq(self.size[1]),
            self.failed.eq(faces.broken),
        ]

        item = skid.input
        with m.FSM():
            with m.State("DETECT"):
                m.d.comb += [
                    detector.job.valid.eq(self.job.valid),
                    item.valid.eq(detector.result.valid),
                    item.payload.byte.eq(detector.result.payload),
                ]
                with m.If(detector.job.ready):
                    m.next = "END"
            with m.State("END"):
                m.d.comb += [item.valid.eq(1), item.payload.end.eq(1), item.payload.byte.eq(Status.OK)]
                with m.If(item.ready):
                    m.next = "REPORT"
            with m.State("REPORT"), m.If(faces.result.valid & faces.result.ready & faces.result.payload.end):
                m.d.comb += self.job.ready.eq(1)
                m.next = "DETECT"

        report = faces.report
        header_left = Signal(range(HEADER.size + 1), init=HEADER.size)  # the packet's status takes the header's place
        in_header = header_left != 0
        m.d.comb += [
            self.result.valid.eq(report.valid & ~in_header),
            self.result.payload.eq(report.payload.byte),
            report.ready.eq(in_header | self.result.ready),
        ]
        with m.If(self.job.ready):
            m.d.sync += header_left.eq(HEADER.size)
        with m.Elif(report.valid & in_header):
            m.d.sync += header_left.eq(header_left - 1)
        return m


class SensorSetup(Setup):
    """A beat for each face of the frame, as a sensor build reports it. The networks' programs are in ROM."""

    title = "face and expression sensor"
    may_find_nothing = True
    may_fail = True
    beat = FACE
    scratch: ScratchSizes

    def __init__(
        self,
        *,
        frame: tuple[int, int] = (96, 72),
        sensor: SensorSpec | None = None,
        sizes: NetworkSizes | None = None,
        scratch: ScratchSizes | None = None,
    ) -> None:
        super().__init__(frame, (MIN_SIDE, MIN_SIDE))
        require_range("the frame's longer side", max(frame), MIN_SIDE, (1 << PIXEL_BITS) - 1)
        self.sensor = sensor = sensor or SensorSpec.chosen()
        if replace(sensor.settings, least_confidence=0) != Settings():
            raise FfpError("a stand-alone core takes frames as they come: of the settings, it has only the confidence")
        self.sizes = replace(sizes or NetworkSizes(), table_words=0, crops=1, detector=1)
        self.scratch = scratch or ScratchSizes()

        build, shape = (self.sizes, self.scratch), (self.height, self.width)
        self.proposer = compile_proposer(sensor.detector.proposer, shape, *build)
        self.check = compile_network(sensor.detector.check, *build, entry=entry_after(self.proposer))
        self.expression = compile_network(sensor.model.classifier, *build, entry=entry_after(self.check))
        tables = FaceTables(detector=sensor.detector, expression=self.expression)
        self.table = tables.words(Settings())[:START_SETTINGS]
        self.detect_job = DetectJob(
            detector=sensor.detector,
            frame_shape=shape,
            threshold=tables.threshold(sensor.settings.least_confidence),
            proposer_entry=self.proposer.entry,
            check=self.check,
            expression=self.expression,
        )
        self.job = self.detect_job.to_bytes(SLOT)

    def areas(self) -> list[list[Area]]:
        programs = b""
        for program in (self.proposer, self.check, self.expression):
            programs = programs.ljust(2 * (program.address - frame_store.PROGRAM_ADDRESS), b"\0") + program.image
        maps, cell = frame_store.slot_address(SLOT) + frame_store.MAPS_OFFSET, frame_store.CELL_WORDS
        # The room between segments is used from both ends, which meet if it is a power of two.
        between = 1 << max(self.proposer.segment_words - 1, 1).bit_length()
        if between > _SEGMENTS_MARK:
            raise FfpError(f"a frame of {self.width}x{self.height} needs too much memory for a stand-alone core")
        areas = [
            replace(Area.of_image("networks", programs), marks=frame_store.PROGRAM_ADDRESS),
            Area(name="between_layers", depth=between, marks=maps | _SEGMENTS_MARK),
            Area(name="list_head", depth=cell, marks=maps + LIST_CELL * cell),
            replace(Area.of_image("settings", self._settings), marks=maps + LIMITS_CELL * cell),
            Area(name="maps", depth=self.proposer.map_words, marks=maps),
        ]
        return [[*areas, *super().areas()[0]]]

    @property
    def _settings(self) -> bytes:
        return self.detect_job.settings.ljust(2 * frame_store.CELL_WORDS * (LIST_CELL - LIMITS_CELL), b"\0")

    def core(self) -> FaceCore:
        return FaceCore(DetectorCore(NetworkCore(self.sizes, self.scratch)), (self.width, self.height))

    def formatter(self) -> Gatherer:
        return Gatherer(FACE.size)

    def _results(self, picture: np.ndarray) -> list[int]:
        return [FACE.pack(**asdict(face)) for face in self.sensor.faces(picture)]

    def pictures(self) -> dict[str, np.ndarray]:
        width, height = self.width, self.height
        left = grey_portrait(width // 2, height, min(width // 2, height) * 0.7)
        right = grey_portrait(width - width // 2, height, min(width // 2, height) * 0.6)[:, ::-1]
        portrait = grey_portrait(width, height, min(width, height) * 0.6)
        return {"portrait": portrait, "two portraits": np.hstack([left, right]), "noise": noise(height, width) // 8}

    def clocks(self) -> int:
        return self.proposer.cycles + self._face_clocks

    @property
    def _face_clocks(self) -> int:
        return self.check.cycles + self.expression.cycles

    def describe(self) -> tuple[str, dict[str, str], str]:
        names = table(("`expression`", "Name"), [(number, code(name)) for number, name in enumerate(self.sensor.names)])
        return (
            f"There is a beat for each face, the largest first, and at most {MAX_FACES}. A face must be at least "
            f"{MIN_FACE_SIDE} pixels across. Places are in the frame's pixels. ffp-vision's docs/models.md gives the "
            f"terms of the networks' training data, which cover the ROMs.\n\n{names}",
            {
                "left": "The box's first column",
                "top": "Its first row",
                "right": "The first column after it",
                "bottom": "The first row below it",
                "left_x": "The column of the eye on the left of the upright face, as it is seen",
                "left_y": "That eye's row",
                "right_x": "The other eye's column",
                "right_y": "That eye's row",
                "confidence": "How sure the core is that this is a face, in percent",
                "facing": "1 if the face is turned to the camera",
                "expression": "The likeliest expression",
                "score": "Its probability, in percent",
            },
            f"The core has {self.sizes.lanes} lanes. The latency is for one face. Each further face adds about "
            f"{self._face_clocks:,} clocks, and each candidate that is no face {self.check.cycles:,}.",
        )
