"""A sized search as a job for the skin core, and the core's answer."""

import re
from dataclasses import dataclass

import numpy as np

from ffp import frame_store
from ffp.errors import FfpError, require_range
from ffp.records import Record
from ffp.skin.colour import to_rgb565
from ffp.skin.search import SizedSearch, SkinMap

CELL_BITS = frame_store.WORKSPACE_BITS // 2  # of a cell's row or column
MAX_HALVINGS = 3
SPACING_BITS = 6

JOB = Record(
    slot=frame_store.SLOT_BITS,
    halvings=MAX_HALVINGS.bit_length(),
    last_column=CELL_BITS,
    last_row=CELL_BITS,
    least_span=CELL_BITS + 1,  # from the first to the last cell of a region that is kept, both ways
    first_pixel=(frame_store.MAX_PIXELS - 1).bit_length(),  # the first cell's centre, in the colour plane
    column_step=SPACING_BITS,
    row_step=SPACING_BITS + frame_store.SIDE_BITS,
)

# The answer is a byte of flags for each cell, in raster order. A region's record comes just before its first cell.
SIDES = ("left", "top", "right", "bottom")
REGION = Record(**{f"{side}_high": CELL_BITS - 8 for side in SIDES}, unused=3, marker=1, **dict.fromkeys(SIDES, 8))
_REGION_PATTERN = re.compile(rb"([\x80-\xff].{%d})" % (REGION.size - 1), re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class SkinSizes:
    columns: int = 1 << CELL_BITS  # of cells; 512 serve the widest frame from a finest spacing of 4
    multipliers: int = 2  # for pixel addresses; with 0, adders do that work

    def __post_init__(self) -> None:
        require_range("the skin core's columns", self.columns, 32, 1 << CELL_BITS)
        if self.multipliers not in (0, 2):
            raise FfpError(f"the skin core takes 0 or 2 multipliers, not {self.multipliers!r}")


def colour_plane(rgb: np.ndarray) -> bytes:
    return to_rgb565(rgb).astype("<u2").tobytes()


def fits_core(search: SizedSearch, rgb: np.ndarray, sizes: SkinSizes) -> bool:
    rows, columns = search.centres(rgb).shape[:2]
    return (
        frame_store.fits(rgb.shape[1], rgb.shape[0])
        and 0 < rows <= 1 << CELL_BITS
        and 0 < columns <= sizes.columns
        and len(search.spacings) <= MAX_HALVINGS + 1
        and search.spacing < 1 << SPACING_BITS
    )


def workspace_words(search: SizedSearch, rgb: np.ndarray) -> int:
    """The grid lies in tiles of 16 rows of cells, and each row of tiles has room for the widest grid."""
    return -(-len(search.centres(rgb)) // 16) * 16 << CELL_BITS


def search_job(search: SizedSearch, rgb: np.ndarray, slot: int) -> bytes:
    (rows, columns), width = search.centres(rgb).shape[:2], rgb.shape[1]
    return JOB.to_bytes(
        slot=slot,
        halvings=len(search.spacings) - 1,
        last_column=columns - 1,
        last_row=rows - 1,
        least_span=min(search.smallest_cells - 1, 1 << CELL_BITS),
        first_pixel=search.spacing // 2 * (width + 1),
        column_step=search.spacing,
        row_step=search.spacing * width,
    )


def read_answer(answer: bytes, search: SizedSearch, rgb: np.ndarray) -> SkinMap:
    pieces, regions = _REGION_PATTERN.split(answer), []
    for record in map(REGION.from_bytes, pieces[1::2]):
        left, top, right, bottom = (record[f"{side}_high"] << 8 | record[side] for side in SIDES)
        regions.append((left, top, right - left + 1, bottom - top + 1))
    cells = np.frombuffer(b"".join(pieces[::2]), np.uint8).reshape(search.centres(rgb).shape[:2])
    return SkinMap((rgb.shape[0], rgb.shape[1]), search.spacing, cells, tuple(regions))
