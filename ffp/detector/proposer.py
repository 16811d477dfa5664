"""The network that looks at a whole frame, and says for each cell of three grids what face might be there."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ffp.errors import FfpError, require_power_of_two
from ffp.layers import Shape, Weighted

# A head's channels. The score is a logit in sixteenths. The others are in sixteenths of the grid's stride: the face's
# centre from the cell's top left corner, its square's axis, and that square's side.
CELL_OUTPUTS = ("score", "x", "y", "axis_x", "axis_y", "side")

PIXELS_A_WORD = 2  # neighbouring pixels share a word of the frame store, and enter the network as two channels
MIN_SIDE = 8  # a smaller frame has no faces

# On a logarithmic scale dim light only shifts the picture. The 8 keeps the noise of black pixels small.
LOG_TABLE = np.rint(np.log1p(np.arange(256) / 8) * 255 / math.log1p(255 / 8) - 128).astype(np.int16)


def proposer_input(grey: np.ndarray) -> np.ndarray:
    """Grey pictures (the last two axes) as the first layer takes them. An odd last column is left out."""
    words = grey.shape[-1] // PIXELS_A_WORD
    return LOG_TABLE.take(grey[..., : words * PIXELS_A_WORD]).reshape(*grey.shape[:-1], words, PIXELS_A_WORD)


@dataclass(frozen=True, kw_only=True, eq=False)
class Branch:
    """A run of the trunk's layers, and the head that reads the last of them. The next branch reads that layer too."""

    layers: tuple[Weighted, ...]
    head: Weighted


@dataclass(frozen=True, eq=False)
class Proposer:
    branches: tuple[Branch, ...]

    def __post_init__(self) -> None:
        if not self.branches or not all(branch.layers for branch in self.branches):
            raise FfpError("a proposer needs at least one branch, and each branch at least one layer")
        if not all(isinstance(layer, Weighted) and layer.shared for layer in self.layers):
            raise FfpError("a proposer's layers must all have shared weights")
        for head in (branch.head for branch in self.branches):
            plain = head.window == head.stride == (1, 1) and not any(head.padding)
            if not (plain and head.signed and head.channels == len(CELL_OUTPUTS)):
                raise FfpError(f"a proposer's head must be a 1x1 layer with {len(CELL_OUTPUTS)} signed outputs")
        self.map_shapes(MIN_SIDE, MIN_SIDE)
        for stride in self.strides:
            require_power_of_two("a head's stride", stride, 2, 64)

    @property
    def layers(self) -> tuple[Weighted, ...]:
        """Each branch's layers, then its head."""
        return tuple(layer for branch in self.branches for layer in (*branch.layers, branch.head))

    @cached_property
    def strides(self) -> tuple[int, ...]:
        """The pixels from one cell to the next, for each head."""
        down, across, strides = 1, PIXELS_A_WORD, []
        for branch in self.branches:
            for layer in branch.layers:
                down, across = down * layer.stride[0], across * layer.stride[1]
            if down != across:
                raise FfpError(f"a head's cells must be square, not {across} by {down} pixels")
            strides.append(down)
        return tuple(strides)

    def map_shapes(self, height: int, width: int) -> list[Shape]:
        shape, shapes = (height, width // PIXELS_A_WORD, PIXELS_A_WORD), []
        for branch in self.branches:
            for layer in branch.layers:
                shape = layer.output_shape(shape)
            shapes.append(branch.head.output_shape(shape))
        return shapes

    def run(self, grey: np.ndarray) -> list[np.ndarray]:
        """For each head, a map of (rows, columns, CELL_OUTPUTS)."""
        values, maps = proposer_input(grey)[None], []
        for branch in self.branches:
            for layer in branch.layers:
                values = layer.apply(values)
            maps.append(branch.head.apply(values)[0])
        return maps
