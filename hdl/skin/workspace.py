"""The grid of cells, which lives in the frame's slot at a word a cell."""

from typing import Any

from amaranth import Cat, Const, Value
from amaranth.lib import data, stream

from ffp import frame_store
from ffp.skin.job import CELL_BITS

# The low three are the flags of `ffp.skin.search`. On an outline, a cell opens or closes its row's span of a region.
CELL = data.StructLayout({"skin": 1, "probed": 1, "filled": 1, "opens": 1, "closes": 1})

# A position has one more bit than a cell's, so that a step off either edge gives more than the last row or column.
POSITION_BITS = CELL_BITS + 1

CELLS = stream.Signature(CELL, always_ready=True)
ACCESSES = stream.Signature(data.StructLayout({"offset": frame_store.SLOT_ADDRESS_BITS, "write": 1, "cell": CELL}))


def cell_offset(x: Any, y: Any) -> Value:
    """Tiles of 32 x 16 cells share a row of the SDRAM."""
    area = Const(frame_store.WORKSPACE_OFFSET >> frame_store.WORKSPACE_BITS)
    return Cat(x[:5], y[:4], x[5:CELL_BITS], y[4:CELL_BITS], area)
