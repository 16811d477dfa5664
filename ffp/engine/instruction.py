"""One instruction of the network core: its loops, its encoding and its cost."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ffp.engine import timing
from ffp.engine.formats import (
    BIAS,
    COUNT_OFFSET,
    HEADER,
    HEADER_REACH,
    Operation,
    Packing,
    instruction_record,
    instruction_words,
)
from ffp.engine.layout import ONCE, Drain, Walk
from ffp.engine.sizes import NetworkSizes
from ffp.errors import FfpError, require_range
from ffp.scratch import ScratchSizes


def _zeros(*shape: int) -> np.ndarray:
    return np.zeros(shape, int)


@dataclass(frozen=True, kw_only=True, eq=False)
class Instruction:
    """For each bundle, for each tile of `positions` lanes, the core walks `read`, then writes a word for each lane.

    Arrays have a row for each bundle. Indices count from the start of the region that is read, or written.
    """

    name: str
    operation: Operation
    read: tuple[Walk, Walk, Walk] = (ONCE, ONCE, ONCE)  # innermost first: a run, columns, rows
    write: tuple[Walk, Walk] = (ONCE, ONCE)  # columns, rows
    write_gap: int = 0
    region_words: int = 0  # 0: writes nothing, and leaves its input to the next instruction
    clear: bool = False
    read_starts: np.ndarray = field(default_factory=lambda: _zeros(1))
    write_starts: np.ndarray = field(default_factory=lambda: _zeros(1))
    weights: np.ndarray = field(default_factory=lambda: _zeros(1, 1))  # packed words
    biases: np.ndarray = field(default_factory=lambda: _zeros(1, 2))
    shifts: np.ndarray = field(default_factory=lambda: _zeros(1, 2))
    packing: Packing = Packing.BYTES
    hold: bool = True
    signed: bool = False
    clamp: tuple[int, int] = (0, 0)
    tiles: int = 1
    positions: int = 1
    gather_width: int = 0
    pairs: bool = False
    pixels: int = 0
    stores: bool = False
    drain: Drain = Drain.SINGLE  # with any other, `write` walks pairs of words
    second_gap: int = 0  # the `write_gap` of each pair's second word

    @property
    def doubles(self) -> bool:
        return self.drain is not Drain.SINGLE

    @property
    def drain_clocks(self) -> int:
        return self.positions >> self.doubles

    @property
    def steps(self) -> int:
        return self.read[0].count * self.read[1].count * self.read[2].count

    def table_words(self, sizes: NetworkSizes, scratch: ScratchSizes) -> int:
        return instruction_words(sizes, scratch) + self.weights.size + 3 * len(self.weights)

    def _tile_cycles(self, scratch: ScratchSizes) -> int:
        """At least its steps, the time that the tile before takes to drain, and its share of the shortest bundle."""
        shortest = -(-(timing.shortest_bundle(scratch) - timing.BUNDLE_OVERHEAD) // self.tiles)
        return max(self.steps, self.drain_clocks + bool(self.gather_width), shortest)

    def cycles(self, sizes: NetworkSizes, scratch: ScratchSizes, taps: int = 1) -> int:
        fetch = instruction_words(sizes, scratch) + timing.TABLE_LATENCY + 1
        prepare = sizes.positions if self.gather_width else 1
        if self.clear:
            prepare += -(-self.region_words // scratch.banks) + 1
        work = len(self.weights) * (self.tiles * self._tile_cycles(scratch) + timing.BUNDLE_OVERHEAD)
        if self.operation is Operation.CROP:
            work += self.write[0].count * self.write[1].count * taps * taps + timing.crop_latency(sizes)
        divide = timing.DIVISION * (self.operation in (Operation.CROP, Operation.MEASURE))
        flush = timing.flush(scratch, self.drain_clocks) + timing.STORE_DELAY * self.stores
        return fetch + prepare + work + flush + divide

    def field_words(
        self, sizes: NetworkSizes, scratch: ScratchSizes, *, end: int, last: bool, bases: tuple[int, int] = (0, 0)
    ) -> np.ndarray:
        """The words that come before the bundles. A clear stops at the index `end`. `bases` are to read and write."""
        room = sizes.ring_words - timing.RING_RESERVE
        if sizes.streams and self.tiles > 1 and self.weights.shape[1] > room:
            raise FfpError(
                f"two channels of {self.name} have {4 * self.weights.shape[1]:,} bytes of weights, "
                f"but this build's ring buffer can repeat {4 * room:,}"
            )
        try:
            fields = self._fields(scratch, end, last, *bases)
        except FfpError as error:
            raise FfpError(f"{self.name} is too large for the core's counters: {error}") from None
        return np.frombuffer(fields.to_bytes(4 * instruction_words(sizes, scratch), "little"), "<u4")

    def bundle_words(self, scratch: ScratchSizes, source: int = 0, target: int = 0, next_read: int = 0) -> np.ndarray:
        """Given the indices of the regions that are read and written, and of the next instruction's first read."""
        reach = min(scratch.words, HEADER_REACH)
        next_reads = np.append(source + self.read_starts[1:], next_read) % reach
        words = []
        for bundle, write in enumerate((target + self.write_starts) % reach):
            last = int(bundle == len(self.weights) - 1)
            words += [HEADER.pack(next_read=next_reads[bundle], write=write, last=last), *self.weights[bundle].tolist()]
            words += [BIAS.pack(value=self.biases[bundle, out], shift=self.shifts[bundle, out]) for out in range(2)]
        return np.array(words, "<u4")

    def _fields(self, scratch: ScratchSizes, end: int, last: bool, read_base: int, write_base: int) -> int:
        pause = self._tile_cycles(scratch) - self.steps
        if self.stores:  # its places have more bits than a scratch index, so a move is taken as a signed one
            columns, rows = self.write
            move = rows.axis.step - columns.span if rows.count > 1 else 0
            require_range("the move to the next row", move, -scratch.words // 2, scratch.words // 2 - 1)
        return instruction_record(scratch).pack(
            operation=self.operation,
            last=int(last),
            clear=int(self.clear),
            end_row=end // scratch.banks % scratch.rows,
            pixels=self.pixels,
            signed=int(self.signed),
            pairs=int(self.pairs),
            packing=self.packing,
            hold=int(self.hold),
            low=self.clamp[0],
            high=self.clamp[1],
            tiles=self.tiles - COUNT_OFFSET,
            positions=self.positions,
            pauses=int(pause > 0),
            pause=pause - COUNT_OFFSET,
            gathers=int(self.gather_width > 0),
            gather_width=self.gather_width - COUNT_OFFSET,
            read_run=self.read[0].count - COUNT_OFFSET,
            read_run_move=self.read[0].axis.step % scratch.words,
            write_gap=self.write_gap - 1,
            **_loop_fields("read", *self.read, scratch.words),
            **_loop_fields("write", ONCE, *self.write, scratch.words),
            write_column_phase=_phase_field(self.write[0]),
            write_row_phase=_phase_field(self.write[1]),
            stores=int(self.stores),
            doubles=int(self.doubles),
            splits=int(self.drain is Drain.SPLIT),
            second_gap=self.second_gap - 1 if self.doubles else 0,
            read_base=read_base,
            write_base=write_base,
        )


@lru_cache(maxsize=4096)
def tiling(positions: int, steps: int, lanes: int, drain: Drain, fewest: int = 1) -> tuple[int, int, int]:
    """The clocks, the number of tiles and the positions of each, for the quickest way through `positions`.

    A short tile lasts as long as it has lanes to drain, so a few more tiles than needed may waste fewer lanes.
    """
    first = max(-(-positions // (lanes - lanes % drain.group)), fewest)
    widths = {tiles: drain.whole(-(-positions // tiles)) for tiles in range(first, first + 8)}
    return min((tiles * max(steps, width // drain.words), tiles, width) for tiles, width in widths.items())


def _loop_fields(prefix: str, run: Walk, columns: Walk, rows: Walk, words: int) -> dict[str, int]:
    """A loop's moves also undo those of the loops inside it, so that one adder walks them all."""
    fields: dict[str, int] = {}
    for name, walk, inside in (("column", columns, run.span), ("row", rows, run.span + columns.span)):
        axis = walk.axis
        fields |= {
            f"{prefix}_{name}s": walk.count - COUNT_OFFSET,
            f"{prefix}_{name}_period": axis.period - COUNT_OFFSET,
            f"{prefix}_{name}_move": (axis.phase_step - inside) % words,
            f"{prefix}_{name}_wrap": (axis.step - (axis.period - 1) * axis.phase_step - inside) % words,
        }
    return fields


def _phase_field(walk: Walk) -> int:
    return walk.axis.period - walk.first % walk.axis.period - COUNT_OFFSET
