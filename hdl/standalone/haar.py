"""The detector on its own."""

import itertools
from collections.abc import Sequence

import numpy as np
from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from ffp import frame_store
from ffp.errors import require_range
from ffp.haar.cascade import Cascade
from ffp.haar.levels import Level, hit_boxes, pyramid_levels
from ffp.haar.plan import HIT_BYTES, STRIP, ScanPass, only_pass
from ffp.haar.program import compile_cascade
from ffp.haar.scan import scan
from ffp.haar.sizes import INDEX_BITS, HaarSizes, sizes_for
from ffp.haar.xml import load_cascade
from ffp.records import Record
from ffp.scratch import ScratchSizes
from hdl.haar import HaarCore
from hdl.pipeline import register
from hdl.ports import layout_of
from hdl.standalone.memories import Area, rom
from hdl.standalone.packets import Formatter, Gatherer
from hdl.standalone.pictures import grey_portrait, noise
from hdl.standalone.setup import SCRATCH, SLOT, Setup

BOX = Record(x=16, y=16, width=16, height=16)
_BAND = Record(
    origin=INDEX_BITS,  # the scratch index of the band's first window
    pitch=STRIP.widths["pitch"],
    double_step=1,
    x=18,  # where that window is in the table of columns
    y=18,  # and in that of rows
    width=frame_store.SIDE_BITS,
    height=frame_store.SIDE_BITS,
)
_LANE_CLOCKS_A_WINDOW = 400  # simulated, with the default cascade on photos


class HitTables:
    """What `ScanPass.hits` and `hit_boxes` work out, as ROM images."""

    def __init__(self, scan_pass: ScanPass, levels: Sequence[Level], scratch: ScratchSizes) -> None:
        self.index_bits = scratch.index_bits
        self.columns: list[int] = []
        self.rows: list[int] = []
        starts, window = [], scan_pass.cascade.window
        for number, level in enumerate(levels):
            diagonal = np.array([(number, place, place) for place in range(max(level.width, level.height))])
            boxes = hit_boxes(diagonal, levels, window)
            starts.append((len(self.columns), len(self.rows), *boxes[0, 2:].tolist()))
            self.columns += boxes[: level.width - window[0] + 1, 0].tolist()
            self.rows += boxes[: level.height - window[1] + 1, 1].tolist()
        self.bands = []
        for strip, first_index, top in scan_pass.bands:
            x, y, width, height = starts[strip.level]
            place = {"x": x + strip.tile.left, "y": y + strip.tile.top + top, "width": width, "height": height}
            origin = (first_index + top * strip.pitch) % scratch.words
            self.bands.append(_BAND.pack(origin=origin, pitch=strip.pitch, double_step=strip.step - 1, **place))


class HitPlacer(Formatter):
    """Makes each hit, which is a band's number and a place in the scratch memory, into a box in the frame.

    It looks the band up, divides the place by the band's pitch to get a row and a column, and looks those up. Hits are
    few, so it divides by repeated subtraction, at two clocks for each row.
    """

    def __init__(self, tables: HitTables) -> None:
        self.tables = tables
        super().__init__(BOX.bits)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        tables, bits = self.tables, self.tables.index_bits
        m.submodules.gatherer = gatherer = Gatherer(HIT_BYTES)
        m.submodules.bands = bands = rom("bands", _BAND.bits, tables.bands)
        m.submodules.columns = columns = rom("columns", frame_store.SIDE_BITS, tables.columns)
        m.submodules.rows = rows = rom("rows", frame_store.SIDE_BITS, tables.rows)
        wiring.connect(m, wiring.flipped(self.bytes), gatherer.bytes)
        hit, band, box = gatherer.beats, layout_of(_BAND)(bands.read[0].data), layout_of(BOX)(self.beats.payload)
        column = Signal.like(columns.read[0].address, reset_less=True)
        row = Signal.like(rows.read[0].address, reset_less=True)
        offset = Signal(bits, reset_less=True)  # from the first window of `row`
        m.d.comb += [
            self.busy.eq(gatherer.busy),
            bands.read[0].address.eq(Mux(hit.valid, hit.payload[bits:], 0)),
            columns.read[0].address.eq(column),
            rows.read[0].address.eq(row),
            box.x.eq(columns.read[0].data),
            box.y.eq(rows.read[0].data),
            box.width.eq(band.width),
            box.height.eq(band.height),
        ]

        def wait(state: str, clocks: int, following: str) -> None:
            for this, after in itertools.pairwise([state, *(f"{state}_{n}" for n in range(1, clocks)), following]):
                with m.State(this):
                    m.next = after

        in_later_row = register(m, "in_later_row", offset >= band.pitch)
        with m.FSM():
            with m.State("IDLE"), m.If(hit.valid):
                m.next = "READ_BAND"
            wait("READ_BAND", bands.latency, "START")
            with m.State("START"):
                m.d.sync += [offset.eq(hit.payload[:bits] - band.origin), row.eq(band.y)]
                m.next = "COMPARE"
            with m.State("COMPARE"):
                m.next = "DIVIDE"
            with m.State("DIVIDE"):
                with m.If(in_later_row):
                    m.d.sync += [offset.eq(offset - band.pitch), row.eq(row + 1)]
                    m.next = "COMPARE"
                with m.Else():
                    m.d.sync += column.eq(band.x + (offset << band.double_step))
                    m.next = "READ_BOX"
            wait("READ_BOX", rows.latency, "SEND")
            with m.State("SEND"):
                m.d.comb += [self.beats.valid.eq(1), hit.ready.eq(self.beats.ready)]
                with m.If(self.beats.ready):
                    m.next = "IDLE"
        return m


class HaarSetup(Setup):
    """A beat for each window that passes the cascade, as a box in the frame. The sizes grow to fit the cascade."""

    title = "Haar detector"
    may_find_nothing = True
    beat = BOX
    order_mask = (1 << BOX.bits) - 1
    scale_factor = 1.2
    scratch: ScratchSizes

    def __init__(
        self,
        *,
        frame: tuple[int, int] = (80, 60),
        cascade: Cascade | None = None,
        scale_factor: float = scale_factor,
        min_size: int = 0,
        sizes: HaarSizes | None = None,
        scratch: ScratchSizes | None = None,
    ) -> None:
        self.cascade = cascade = cascade or load_cascade()
        super().__init__(frame, cascade.window)
        require_range("the smallest window", min_size, 0, frame_store.MAX_SIDE)
        self.scale_factor, self.notice = scale_factor, cascade.notice
        self.sizes, self.scratch = sizes_for(cascade, sizes or HaarSizes(), scratch or SCRATCH)
        self.levels = pyramid_levels(*frame, cascade.window, scale_factor, min_size)
        self.scan_pass = only_pass(frame, cascade, self.levels, self.sizes, self.scratch)
        self.job = self.scan_pass.job(SLOT)
        self.image = compile_cascade(cascade, self.sizes, self.scratch)

    def core(self) -> HaarCore:
        return HaarCore(self.sizes, self.scratch)

    def formatter(self) -> HitPlacer:
        return HitPlacer(HitTables(self.scan_pass, self.levels, self.scratch))

    def areas(self) -> list[list[Area]]:
        return [*super().areas(), [Area.of_image("cascade", self.image)], [Area.of_image("plan", self.scan_pass.plan)]]

    def _results(self, picture: np.ndarray) -> list[int]:
        boxes = hit_boxes(scan(picture, self.cascade, self.levels), self.levels, self.cascade.window)
        return boxes.astype("<u2", order="C").view("<u8").ravel().tolist()

    def pictures(self) -> dict[str, np.ndarray]:
        """Mostly plain, which is quick to scan. The face is the smallest that gives hits."""
        smallest = self.cascade.window[0] * self.levels[0].scale
        tries = [grey_portrait(self.width, self.height, smallest * zoom) for zoom in (1.1, 1.3, 1.6, 2, 3, 4, 6)]
        face = next((picture for picture in tries if self._results(picture)), tries[0])
        corner = np.roll(face[:, ::-1], (self.height // 4, self.width // 4), (0, 1))
        corner[: self.height // 6, : self.width // 6] = noise(self.height // 6, self.width // 6)
        return {"portrait": face, "portrait and noise": corner, "plain": np.full_like(face, 128)}

    def _windows(self) -> int:
        width, height = self.cascade.window
        return sum(((at.width - width) // at.step + 1) * ((at.height - height) // at.step + 1) for at in self.levels)

    def clocks(self) -> int:
        # A band with a hit in it reads the whole cascade, a word a clock at best.
        return self._windows() * _LANE_CLOCKS_A_WINDOW // self.scratch.banks + 2 * len(self.image)

    def describe(self) -> tuple[str, dict[str, str], str]:
        sides = [round(self.cascade.window[0] * level.scale) for level in (self.levels[0], self.levels[-1])]
        return (
            "A beat for each window that passes the cascade, in no fixed order; a frame may have none. Windows are "
            f"{sides[0]} to {sides[1]} pixels wide, in {len(self.levels)} sizes {self.scale_factor:g} times apart. "
            "An object gives several overlapping boxes, and lone boxes are mostly false: group them, for instance with "
            "OpenCV's `groupRectangles(boxes, 3, 0.2)`. Rounding can take a box just past the frame's edge.",
            {"x": "The box's left column", "y": "Its top row", "width": "In pixels", "height": "In pixels"},
            f"{self.scratch.banks} lanes share {self._windows():,} windows. The time depends on the cascade, and on "
            "how many of its stages each window passes: plain areas are quick, and faces slow.",
        )
