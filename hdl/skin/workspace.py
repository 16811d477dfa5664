"""The grid of cells, which lives in the frame's slot at a word a cell."""

from amaranth import Cat, Const, Value
from amaranth.lib import data, stream

from ffp import frame_store
from ffp.skin.job import CELL_BITS
from hdl.ports import strobe

# The low three are the flags of `ffp.skin.search`. The others mark a region's outline: `opens` is set where a row
# enters the region, and `closes` where it leaves.
CELL = data.StructLayout({"skin": 1, "probed": 1, "filled": 1, "opens": 1, "closes": 1})

# A position has one more bit than a cell's, so that a step off either edge gives more than the last row or column.
POSITION_BITS = CELL_BITS + 1

CELLS = strobe(CELL)
ACCESSES = stream.Signature(data.StructLayout({"offset": frame_store.SLOT_ADDRESS_BITS, "write": 1, "cell": CELL}))


def cell_offset(x: Value, y: Value) -> Value:
    """Where a cell lies in the slot. Tiles of 32 x 16 cells share a row of the SDRAM, so few steps miss the row."""
    area = Const(frame_store.WORKSPACE_OFFSET >> frame_store.WORKSPACE_BITS)
    return Cat(x[:5], y[:4], x[5:CELL_BITS], y[4:CELL_BITS], area)
