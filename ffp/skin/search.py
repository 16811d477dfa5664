"""The sized search: probe a coarse grid, and halve the step only between neighbours that disagree."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from ffp.errors import FfpError, require_range
from ffp.skin.models import SkinModel

SKIN, PROBED, FILLED = 1, 2, 4  # a cell's flags: probed or inferred to be skin; read; inside a region that was kept
MAX_SPACING = 1 << 10

# A new cell takes its neighbours' value only if they all agree. Its nearest two alone would miss edges that bulge.
_NEIGHBOURS_ACROSS = [(dx, 0) for dx in (-3, -1, 1, 3)]
_NEIGHBOURS_DOWN = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 1)]

Region = tuple[int, int, int, int]  # x, y, width, height


@dataclass(frozen=True, eq=False)
class SkinMap:
    """What a search found. A cell is a square of `spacing` pixels, and is probed at its centre."""

    shape: tuple[int, int]  # the frame's height and width
    spacing: int
    cells: np.ndarray  # flags
    cell_regions: tuple[Region, ...]  # in cells, in the raster order of each region's first cell

    @cached_property
    def regions(self) -> list[Region]:
        """Boxes in pixels."""
        (rows, columns), boxes = self._edges, []
        for x, y, width, height in self.cell_regions:
            boxes.append((columns[x], rows[y], columns[x + width] - columns[x], rows[y + height] - rows[y]))
        return boxes

    @cached_property
    def mask(self) -> np.ndarray:
        """For each pixel, whether it is in a region. Holes, such as eyes, are filled."""
        if not self.cells.size:
            return np.zeros(self.shape, bool)
        heights, widths = map(np.diff, self._edges)
        return (self.cells & FILLED > 0).repeat(widths, axis=1).repeat(heights, axis=0)

    @property
    def probes(self) -> np.ndarray:
        """A row of x, y and 1 for skin or 0, for each pixel that was read."""
        rows, columns = np.nonzero(self.cells & PROBED)
        x, y = np.array([columns, rows]) * self.spacing + self.spacing // 2
        return np.column_stack([x, y, self.cells[rows, columns] & SKIN])

    @property
    def _edges(self) -> list[list[int]]:
        """Where each row and each column of cells starts. The last reaches to the frame's edge."""
        sides = zip(self.cells.shape, self.shape, strict=True)
        return [[*range(0, cells * self.spacing, self.spacing), pixels] for cells, pixels in sides]


@dataclass(frozen=True)
class SizedSearch:
    spacings: tuple[int, ...] = (20, 10, 5)  # pixels, each half of the one before
    smallest: int = 15  # pixels; a region that is narrower or lower is a speck

    def __post_init__(self) -> None:
        for spacing in self.spacings:
            require_range("a spacing", spacing, 1, MAX_SPACING)
        if not self.spacings or any(coarse != 2 * fine for coarse, fine in pairwise(self.spacings)):
            raise FfpError(f"each spacing must be half of the one before, as in 20, 10, 5, not {self.spacings!r}")
        require_range("the smallest region", self.smallest, 1, 1 << 16)

    @property
    def spacing(self) -> int:
        return self.spacings[-1]

    @property
    def coarse_cells(self) -> int:
        return self.spacings[0] // self.spacing

    @property
    def smallest_cells(self) -> int:
        return -(-self.smallest // self.spacing)

    def centres(self, picture: np.ndarray) -> np.ndarray:
        """A view of the only pixels that may be probed: one for each cell."""
        return picture[self.spacing // 2 :: self.spacing, self.spacing // 2 :: self.spacing]

    def run(self, rgb: np.ndarray, model: SkinModel) -> SkinMap:
        if rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
            raise FfpError(f"the skin search takes an RGB picture of bytes, not {rgb.dtype} of shape {rgb.shape}")
        cells = self._probe(self.centres(rgb), model)
        regions = self._mark_regions(cells) if cells.size else ()
        return SkinMap((rgb.shape[0], rgb.shape[1]), self.spacing, cells, regions)

    def _probe(self, colours: np.ndarray, model: SkinModel) -> np.ndarray:
        """Counted from 1, the coarse cells are the multiples of their step. There is no skin outside the frame."""
        step, (rows, columns) = self.coarse_cells, colours.shape[:2]
        margin = 2 * step
        padded = np.zeros((rows + 2 * margin, columns + 2 * margin), np.uint8)
        cells = padded[margin:-margin, margin:-margin]
        coarse = np.s_[step - 1 :: step, step - 1 :: step]
        cells[coarse] = model.classify(colours[coarse]) + PROBED
        while step := step // 2:
            across = np.s_[2 * step - 1 :: 2 * step, step - 1 :: 2 * step], _NEIGHBOURS_ACROSS
            down = np.s_[step - 1 :: 2 * step, step - 1 :: step], _NEIGHBOURS_DOWN
            for between, neighbours in (across, down):
                views = (padded[margin + dy * step :, margin + dx * step :] for dx, dy in neighbours)
                around = np.array([view[:rows, :columns][between] for view in views]) & SKIN
                flags = around.min(axis=0)
                disagree = flags != around.max(axis=0)
                flags[disagree] = model.classify(colours[between][disagree]) + PROBED
                cells[between] = flags
        return cells.copy()

    def _mark_regions(self, cells: np.ndarray) -> tuple[Region, ...]:
        """A region is skin cells that share sides, with all that they enclose."""
        outside = np.pad(cells & SKIN, 1)
        cv2.floodFill(outside, None, (0, 0), (2,), flags=8)
        filled = (outside[1:-1, 1:-1] != 2).view(np.uint8)
        _, labels, stats, _ = cv2.connectedComponentsWithStats(filled, connectivity=4)
        kept = stats[:, 2:4].min(axis=1) >= self.smallest_cells
        kept[0] = False
        cells[kept[labels]] |= FILLED

        def first_cell(label: int) -> tuple[int, int]:
            x, y, width = stats[label, :3]
            return y, x + np.argmax(labels[y, x : x + width] == label)

        return tuple(
            tuple(stats[label, :4].tolist()) for label in sorted(np.flatnonzero(kept).tolist(), key=first_cell)
        )
