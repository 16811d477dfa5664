"""The instructions that bring a network's input from a frame into the scratch memory."""

import numpy as np

from ffp.engine.formats import Operation
from ffp.engine.instruction import Instruction
from ffp.engine.layout import ONCE, Axis, Layout, Pairing, Walk

VECTOR_FRAME_WIDTH = 32


def crop_instructions(height: int, width: int, target: Layout, normalise: bool) -> list[Instruction]:
    """Crop to a plain copy, then normalise that into the first layer's layout."""
    pixels, pairs = height * width, target.pairing is Pairing.COLUMNS
    rows = Walk(Axis(width), height)
    crop = Instruction(
        name="crop", operation=Operation.CROP, write=(Walk(Axis(1), width), rows), region_words=pixels, pixels=pixels
    )
    measure = Instruction(
        name="measure", operation=Operation.MEASURE, read=(Walk(Axis(1), pixels), ONCE, ONCE), pixels=pixels
    )
    # A row's last pixel also belongs in the low byte of the word after it.
    columns = Walk(Axis(1), width + 1) if pairs else Walk(target.columns, width, target.left)
    scale = Instruction(
        name="scale",
        operation=Operation.SCALE if normalise else Operation.COPY,
        read=(Walk(Axis(1), columns.count), ONCE, rows) if pairs else measure.read,
        write=(columns, Walk(target.rows, height, target.top)),
        write_starts=np.array([0 if pairs else target.index(target.top, target.left, 0)]),
        region_words=target.words,
        clear=target.zero_padded,
        pairs=pairs,
    )
    return [crop, measure, scale] if normalise else [crop, scale]


def vector_frame_height(target: Layout) -> int:
    return -(-2 * target.words // VECTOR_FRAME_WIDTH)


def vector_instruction(target: Layout) -> Instruction:
    """Copy a frame that the host has laid out as the first layer wants it."""
    height, row_words = vector_frame_height(target), VECTOR_FRAME_WIDTH // 2
    return Instruction(
        name="load",
        operation=Operation.CROP,
        write=(Walk(Axis(1, period=2), VECTOR_FRAME_WIDTH), Walk(Axis(row_words), height)),
        region_words=height * row_words,
        pairs=True,
    )
