"""The skin core on its own."""

import numpy as np
from amaranth import Cat, Const, Module, Signal

from ffp import frame_store
from ffp.errors import FfpError
from ffp.records import Record
from ffp.skin import SizedSearch, SkinModel, skin_model
from ffp.skin.colour import to_rgb565
from ffp.skin.job import CELL_BITS, REGION, SIDES, SkinSizes, fits_core, search_job
from hdl.ports import layout_of
from hdl.skin import SkinCore
from hdl.skin.workspace import CELL, cell_offset
from hdl.standalone.memories import FRAME, Area
from hdl.standalone.packets import Formatter
from hdl.standalone.pictures import noise, portrait
from hdl.standalone.setup import SLOT, Setup

BEAT = Record(skin=1, probed=1, filled=1, region=1, unused=12, **dict.fromkeys(SIDES, 12))
_NOTHING = dict.fromkeys(BEAT.widths, 0)
_COLOURS = 4096  # that the test pictures' patches are painted in
_CLOCKS_A_CELL = 20  # simulated, with the probes and the outline of one face


class CellsAndRegions(Formatter):
    """Makes a beat of each cell's byte and of each region's record, on the clock after its last byte."""

    def __init__(self) -> None:
        super().__init__(BEAT.bits)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        latest_bytes = Signal(REGION.bits, reset_less=True)
        is_region = Signal(reset_less=True)
        next_byte = Signal(REGION.size, init=1)  # of a region's record, one-hot
        m.d.comb += [self.bytes.ready.eq(~self.beats.valid | self.beats.ready), self.busy.eq(self.beats.valid)]
        with m.If(self.beats.ready):
            m.d.sync += self.beats.valid.eq(0)
        with m.If(self.bytes.valid & self.bytes.ready):
            is_cell = next_byte[0] & ~layout_of(REGION)(Cat(self.bytes.payload, Const(0, REGION.bits - 8))).marker
            m.d.sync += [
                latest_bytes.eq(Cat(latest_bytes[8:], self.bytes.payload)),
                is_region.eq(~is_cell),
                self.beats.valid.eq(is_cell | next_byte[-1]),
            ]
            with m.If(~is_cell):
                m.d.sync += next_byte.eq(next_byte.rotate_left(1))

        beat, record = layout_of(BEAT)(self.beats.payload), layout_of(REGION)(latest_bytes)
        with m.If(is_region):
            m.d.comb += [
                beat.region.eq(1),
                *(beat[side].eq(Cat(record[side], record[f"{side}_high"])) for side in SIDES),
            ]
        with m.Else():
            m.d.comb += Cat(beat.skin, beat.probed, beat.filled).eq(latest_bytes[-8:])
        return m


class SkinSetup(Setup):
    """A beat for each cell in raster order, and among them one for each region."""

    title = "skin finder"
    pixel_bits = 16
    beat = BEAT
    order_mask = BEAT.pack(**_NOTHING | {"region": 1})

    def __init__(
        self,
        *,
        frame: tuple[int, int] = (160, 120),
        model: SkinModel | None = None,
        search: SizedSearch | None = None,
        sizes: SkinSizes | None = None,
    ) -> None:
        self.model, self.search, self.sizes = model or skin_model(), search or SizedSearch(), sizes or SkinSizes()
        super().__init__(frame, (max(self.search.spacing, 2),) * 2)
        blank = np.empty((self.height, self.width, 3), np.uint8)
        if not fits_core(self.search, blank, self.sizes):
            raise FfpError(f"a skin core of {self.sizes} cannot run {self.search} on {self.width}x{self.height} pixels")
        self.rows, self.columns = self.search.centres(blank).shape[:2]
        self.job = search_job(self.search, blank, SLOT)
        self.table = np.frombuffer(self.model.table, "<u4").tolist()

    def core(self) -> SkinCore:
        return SkinCore(self.sizes)

    def formatter(self) -> CellsAndRegions:
        return CellsAndRegions()

    def areas(self) -> list[list[Area]]:
        x, y = (Const((1 << max(count - 1, 1).bit_length()) - 1, CELL_BITS) for count in (self.columns, self.rows))
        used = Const.cast(cell_offset(x, y)).value ^ frame_store.WORKSPACE_OFFSET
        frame = Area(name=FRAME, depth=self.width * self.height, marks=frame_store.COLOUR_OFFSET)
        return [[frame, Area(name="cells", depth=1 << used.bit_count(), bits=CELL.size, index_mask=used)]]

    def pixels(self, picture: np.ndarray) -> list[int]:
        return to_rgb565(self._checked(picture)).ravel().tolist()

    def _results(self, picture: np.ndarray) -> list[int]:
        found = self.search.run(picture, self.model)
        return found.cells.ravel().tolist() + [
            BEAT.pack(**_NOTHING | {"region": 1, "left": x, "top": y, "right": x + width - 1, "bottom": y + height - 1})
            for x, y, width, height in found.cell_regions
        ]

    def pictures(self) -> dict[str, np.ndarray]:
        colours, block = noise(_COLOURS, 3), 3 * self.search.spacing
        is_skin = self.model.classify(colours)
        by_class, skin = colours[np.argsort(is_skin, kind="stable")], int(is_skin.sum())
        y, x = np.indices((self.height, self.width))
        chosen, shade = noise(self.height, self.width)[y // block, x // block] < 128, x + 7 * y
        patches = np.where(chosen, -1 - shade % max(skin, 1), shade % max(_COLOURS - skin, 1))
        return {
            "portrait": portrait(self.width, self.height, min(self.width, self.height) / 2),
            "patches": by_class[patches],
            "noise": noise(self.height, self.width, 3),
        }

    def clocks(self) -> int:
        return _CLOCKS_A_CELL * self.rows * self.columns

    def describe(self) -> tuple[str, dict[str, str], str]:
        search = self.search
        return (
            f"The frame is cut into {self.rows} rows of {self.columns} cells, {search.spacing} pixels square, from the "
            "top left. There is a beat for each cell, in raster order. A region is skin cells that share sides, with "
            f"all that they enclose; one at least {search.smallest} pixels wide and high has a beat just before its "
            "first cell's. The fields of the other kind of beat are 0.",
            {
                "skin": "The cell is skin",
                "probed": "Its centre pixel was read; otherwise it takes after its neighbours",
                "filled": "It lies in a region that has a beat",
                "region": "The beat is a region's, not a cell's",
                "unused": "0",
                "left": "The region's first column of cells",
                "top": "Its first row",
                "right": "Its last column",
                "bottom": "Its last row",
            },
            "The time grows with the length of the skin's outlines.",
        )
