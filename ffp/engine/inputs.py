"""The instructions that bring a network's input from a frame into the scratch memory."""

from dataclasses import replace

import numpy as np

from ffp.engine.formats import Operation
from ffp.engine.instruction import Instruction
from ffp.engine.layout import ONCE, Axis, Layout, Pairing, Walk
from ffp.engine.lowering import Stage
from ffp.engine.sizes import NetworkSizes
from ffp.layers import Weighted

VECTOR_FRAME_WIDTH = 32


def on_pixel_pairs(first: Stage, sizes: NetworkSizes) -> Stage:
    """The same layer with neighbouring pixels as two channels, which halves its steps; or itself, if it cannot be."""
    layer, (height, width, _) = first.layer, first.shape
    if not (isinstance(layer, Weighted) and first.is_planar) or width % 2 or layer.stride[1] % 2:
        return first
    if layer.stride[1] > 2 and sizes.drains < 2:  # the writer cannot both stay for a pixel and walk through phases
        return first
    top, left, bottom, _ = layer.padding
    weights = np.pad(layer.weights, ((0, 0), (0, 0), (left % 2, (left + layer.window[1]) % 2), (0, 0)))
    weights = weights.reshape(*weights.shape[:2], -1, 2)
    stride, left = layer.stride[1] // 2, -(-left // 2)
    right = max((first.output_shape[1] - 1) * stride + weights.shape[2] - left - width // 2, 0)
    layer = replace(layer, weights=weights, stride=(layer.stride[0], stride), padding=(top, left, bottom, right))
    return replace(first, layer=layer, shape=(height, width // 2, 2))


def crop_instructions(
    height: int, width: int, target: Layout, normalise: bool, sizes: NetworkSizes
) -> list[Instruction]:
    """Crop to a plain copy, then normalise that into the first layer's layout.

    A core with two drains normalises both bytes of a word. If the layer reads `on_pixel_pairs`, the copy then has two
    pixels in each word. Otherwise it has one pixel twice, which such a core counts twice.
    """
    layer_reads_pairs = target.pairing is Pairing.CHANNELS
    pixels_a_word = sizes.drains if layer_reads_pairs else 1
    row_words = width // pixels_a_word
    words, rows = height * row_words, Walk(Axis(row_words), height)
    crop = Instruction(
        name="crop",
        operation=Operation.CROP,
        write=(Walk(Axis(1, period=pixels_a_word), width), rows),
        region_words=words,
        pixels=height * width,
        pairs=pixels_a_word > 1,
    )
    every_word = Walk(Axis(1), words), ONCE, ONCE
    measure = Instruction(name="measure", operation=Operation.MEASURE, read=every_word, pixels=words * sizes.drains)

    read, columns, pairs = every_word, Walk(target.columns, row_words, target.left), False
    start = target.index(target.top, target.left, 0)
    if target.pairing is Pairing.COLUMNS:  # a row's last pixel also belongs in the low byte of the word after it
        columns, pairs, start = Walk(Axis(1), width + 1), True, 0
        read = columns, ONCE, rows
    elif layer_reads_pairs and pixels_a_word == 1:  # each word is written again when its second pixel comes
        columns, pairs = Walk(Axis(1, period=2), width), True
    scale = Instruction(
        name="scale",
        operation=Operation.SCALE if normalise else Operation.COPY,
        read=read,
        write=(columns, Walk(target.rows, height, target.top)),
        write_starts=np.array([start]),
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
