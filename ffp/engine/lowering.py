"""Turns one layer into an instruction.

A layer is either *planar*, with its own positions across the lanes, or *unrolled*, with a bundle for every two
outputs and the positions of a slide, if there is one, across the lanes.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ffp.engine import formats
from ffp.engine.formats import Operation, Packing
from ffp.engine.instruction import Instruction, tiling
from ffp.engine.layout import Axis, Drain, Layout, Pairing, Walk, planar
from ffp.engine.sizes import NetworkSizes
from ffp.errors import FfpError
from ffp.layers import Layer, Pool, Shape, Weighted

_MAX_TAPS = 1 << 21  # far beyond any program, and still quick to lay out


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """The positions that go across the lanes: rows of `columns`, with `pitch` words from one to the next."""

    rows: int
    columns: int
    pitch: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Stage:
    """A layer in its place in a network."""

    name: str
    layer: Layer
    shape: Shape  # of the input
    signed: bool
    slid: bool = False
    in_strips: bool = False  # whether it runs on strips of a whole frame, which makes it planar
    drain: Drain = Drain.SINGLE
    written_in_pairs: bool = False  # whether its input is written two words a clock

    @property
    def pools(self) -> bool:
        return isinstance(self.layer, Pool)

    @property
    def takes_maximum(self) -> bool:
        return isinstance(self.layer, Pool) and self.layer.kind == "max"

    @cached_property
    def neurons(self) -> Weighted:
        """The layer as a weighted one. The lanes find a maximum, so its neurons only pass that on."""
        if isinstance(self.layer, Weighted):
            return self.layer
        mean = self.layer.mean_as_weighted(self.shape[2], self.signed)
        if not self.takes_maximum:
            return mean
        ones, zeros = np.ones_like(mean.weights), np.zeros_like(mean.bias)
        return Weighted(weights=ones, bias=zeros, shift=zeros, stride=mean.stride, groups=mean.groups, clamp=mean.clamp)

    @cached_property
    def output_shape(self) -> Shape:
        return self.layer.output_shape(self.shape)

    def planar_input(self, pairing: Pairing) -> Layout:
        window, stride, padding = self.neurons.window, self.neurons.stride, self.neurons.padding
        return planar(self.shape, pairing, window, stride, padding, self.drain, self.written_in_pairs)

    @cached_property
    def work(self) -> tuple[int, int, int]:
        """A planar layer's bundles, steps of a tile and table words of weights, none of which depend on a layout."""
        layout = self.planar_input(Pairing.CHANNELS)
        bundles = lower_bundles(self, layout, layout)
        return len(bundles.weights), bundles.steps, bundles.weights.size

    @cached_property
    def is_planar(self) -> bool:
        height, width, _ = self.output_shape
        if self.in_strips:
            return True
        if self.slid or not self.neurons.shared or height * width == 1:
            return False
        layout = self.planar_input(Pairing.CHANNELS)
        return (
            max(layout.rows.period, layout.columns.period) <= 1 << formats.PERIOD_BITS
            and max(self.neurons.window) <= 1 << formats.WINDOW_BITS
            and (height == 1 or layout.rows.step - width <= 1 << formats.GAP_BITS)
        )

    def gains_by_doubling(self, sizes: NetworkSizes) -> bool:
        """Whether the core can drain two positions a clock, and a tile otherwise takes longer to drain than to sum."""
        if sizes.drains < 2 or self.pools or not self.is_planar:
            return False
        _, steps, _ = self.work
        return steps < self.lanes(sizes) - 2

    def lanes(self, sizes: NetworkSizes) -> int:
        """How many positions can work at once, given the worst sum that the weights allow."""
        if self.takes_maximum:
            return min(sizes.positions, sizes.pool_positions)
        weights = self.neurons.weights.reshape(-1, self.neurons.fan_in).astype(np.int64)
        positive, negative = weights.clip(min=0).sum(axis=1), weights.clip(max=0).sum(axis=1)
        low, high = (-128, 127) if self.signed else (0, 255)
        worst = max((positive * high + negative * low).max(), -1 - (positive * low + negative * high).min())
        bits = int(worst).bit_length() + 1
        if bits > sizes.wide_sum_bits:
            raise FfpError(f"{self.name} could need sums of {bits} bits, but this build has {sizes.wide_sum_bits}")
        return sum(width >= bits for width in sizes.sum_widths)


def lower(stage: Stage, source: Layout, target: Layout, sweep: Sweep, gathers: bool, lanes: int) -> Instruction:
    """`sweep` lies in `source`. With `gathers`, the lanes skip the ends of its rows."""
    if stage.is_planar:
        write = Walk(target.columns, sweep.columns, target.left), Walk(target.rows, sweep.rows, target.top)
    else:
        write = Walk(Axis(1), sweep.columns), Walk(Axis(sweep.columns), sweep.rows)
    bundles = replace(lower_bundles(stage, source, target), region_words=target.words, clear=target.zero_padded)
    if not gathers:
        return swept(bundles, write, sweep.pitch, lanes)
    tiles = -(-sweep.rows * sweep.columns // lanes)
    return replace(bundles, write=write, tiles=tiles, positions=lanes, gather_width=sweep.columns)


def swept(bundles: Instruction, write: tuple[Walk, Walk], pitch: int, lanes: int) -> Instruction:
    """`bundles` at each of the columns and rows of `write`, whose inputs lie in rows of `pitch` words."""
    (columns, rows), drain = write, bundles.drain
    pitch = pitch if rows.count > 1 else drain.whole(columns.count)
    positions = (rows.count - 1) * pitch + columns.count
    # A storing writer starts late, and a second tile keeps the next bundle's header away until it has.
    _, tiles, width = tiling(positions, bundles.steps, lanes, drain, 1 + bundles.stores)
    # Each column beyond the row's end is dropped from the word of a move that it would have been in.
    gaps = Counter(column % drain.group * drain.words // drain.group for column in range(columns.count, pitch))
    return replace(
        bundles,
        write=(columns.in_pairs(drain, pitch) if bundles.doubles else replace(columns, count=pitch), rows),
        write_gap=gaps[0],
        second_gap=gaps[1],
        tiles=tiles,
        positions=width,
    )


def lower_bundles(stage: Stage, source: Layout, target: Layout) -> Instruction:
    """The instruction that works out the layer's first position."""
    neurons = stage.neurons
    y, x, channel, used = _bundles(stage, target.pairing)
    if y.size * neurons.fan_in > _MAX_TAPS:
        raise FfpError(f"{stage.name} unrolls to {y.size * neurons.fan_in:,} weights, far more than a program can hold")
    read, read_starts, weights, diagonal = _taps(stage, source, y, x, channel, used)
    packing = Packing.DIAGONAL if diagonal else Packing.NIBBLES if neurons.weight_bits <= 4 else Packing.BYTES
    return Instruction(
        name=stage.name,
        operation=Operation.MAXIMUM if stage.takes_maximum else Operation.WEIGH,
        read=read,
        read_starts=read_starts,
        write_starts=target.index(*target.cell(y[:, 0], x[:, 0], channel[:, 0])[:3]),
        weights=_packed(weights[:, :1] if stage.pools else weights, packing),
        biases=neurons.rounded_bias[channel if neurons.shared else (y, x, channel)],
        shifts=neurons.shift[channel],
        packing=packing,
        drain=stage.drain,
        hold=stage.pools,
        signed=stage.signed,
        clamp=neurons.clamp,
    )


def _bundles(stage: Stage, pairing: Pairing) -> tuple[np.ndarray, ...]:
    """The y, x and channel of each bundle's two outputs, and whether each exists. A missing one repeats the first."""
    shape = (1, 1, stage.output_shape[2]) if stage.is_planar else stage.output_shape
    axis = 1 if pairing is Pairing.COLUMNS else 2
    outputs = np.indices([size + size % 2 * (at == axis) for at, size in enumerate(shape)]).reshape(3, -1, 2)
    used = outputs[axis] < shape[axis]
    outputs[axis] -= ~used
    return *outputs, used


def _taps(
    stage: Stage, source: Layout, *outputs: np.ndarray
) -> tuple[tuple[Walk, Walk, Walk], np.ndarray, np.ndarray, bool]:
    """The box of words that covers each bundle's inputs, and the weights for it.

    Gives the walk, its starts, the weights as (bundle, step, output, byte), and whether each output reads only its
    own byte.
    """
    neurons, (height, width, _) = stage.neurons, stage.shape
    values = neurons.weights[outputs[2] if neurons.shared else outputs[:3]]
    y, x, channel, used = (array[..., None, None, None] for array in outputs)
    bundle, output, dy, dx, depth = np.indices(values.shape, sparse=True)
    y, x = y * neurons.stride[0] - neurons.padding[0] + dy, x * neurons.stride[1] - neurons.padding[1] + dx
    channel = channel // (neurons.channels // neurons.groups) * values.shape[-1] + depth
    if not stage.is_planar:  # padding is then a matter of leaving taps out
        used = used & (y >= 0) & (y < height) & (x >= 0) & (x < width)
    used = np.broadcast_to(used, values.shape)
    bundle, output, *cell, byte = (
        np.broadcast_to(a, used.shape)[used] for a in (bundle, output, *source.cell(y, x, channel))
    )
    if source.pairing is Pairing.TWICE:
        byte = output

    corners = np.full((3, len(values)), np.iinfo(np.int32).max)
    for corner, coordinates in zip(corners, cell, strict=True):
        np.minimum.at(corner, bundle, coordinates)
    offsets = np.array(cell) - corners[:, bundle]
    box = offsets.max(axis=1, initial=0) + 1
    weights = np.zeros((len(values), *box, 2, 2), np.int8)
    weights[bundle, *offsets, output, byte] = values[used]

    # Only the innermost loop is long, and only the outer two follow phases.
    order = [0, 1, 2] if stage.is_planar else np.argsort(box, kind="stable").tolist()
    rows, columns, run = (Walk((source.rows, source.columns, source.planes)[at], int(box[at])) for at in order)
    weights = weights.transpose(0, *(at + 1 for at in order), 4, 5).reshape(len(values), math.prod(box), 2, 2)
    return (run, columns, rows), source.index(*corners), weights, bool((byte == output).all())


def _packed(weights: np.ndarray, packing: Packing) -> np.ndarray:
    content: np.ndarray = weights.reshape(len(weights), -1, 4).view(np.uint8)
    if packing is Packing.DIAGONAL:
        content = content[..., ::3]
    elif packing is Packing.NIBBLES:
        content = content[..., ::2] & 15 | content[..., 1::2] << 4
    content = content.reshape(len(weights), -1)
    return np.ascontiguousarray(np.pad(content, ((0, 0), (0, -content.shape[1] % 4)))).view("<u4")
