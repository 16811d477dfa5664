"""Plans a scan as a list of strips for the gateware to work through, and turns its hits back into places.

A strip is a tall, narrow tile of one level. It has one more column at the left and one more row at the top, for the
integral image's leading edge; those pixels cancel out of every sum. The strip's rows go round the scratch memory as a
ring, `pitch` words apart. Its rows of windows are cut into bands: the gateware finishes all the windows of a band, and
may then overwrite that band's rows.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain

import numpy as np

from ffp import frame_store
from ffp.errors import FfpError
from ffp.haar.cascade import Cascade
from ffp.haar.levels import POSITION_FRACTION_BITS, Axis, Level, Tile, resample, spans, tiles
from ffp.haar.program import STAGE_COUNT_BITS
from ffp.haar.sizes import COLUMN_BITS, INDEX_BITS, HaarSizes, gathered_words, widest_strip
from ffp.records import Record
from ffp.scratch import ScratchSizes

PHASE_BITS = POSITION_FRACTION_BITS + 1  # a position within a word of two pixels
_POSITION_BITS = frame_store.SIDE_BITS + POSITION_FRACTION_BITS
_STRIP_COUNT_BITS = 15

JOB = Record(
    slot=frame_store.SLOT_BITS,
    row_words=frame_store.SIDE_BITS,
    strips=_STRIP_COUNT_BITS,
    stages=STAGE_COUNT_BITS,
    inner_width=7,
    inner_height=6,
    inner_area=14,
    flat_limit=32,
)

# Positions are in the frame, with POSITION_FRACTION_BITS fractional bits.
STRIP = Record(
    x_phase=PHASE_BITS,  # where the first column's right-hand source pixel lies within its word
    x_step=_POSITION_BITS,  # from one column of the strip to the next
    y_first=-(_POSITION_BITS + 1),  # the position of the strip's first row
    y_step=_POSITION_BITS,
    first_word=-frame_store.SIDE_BITS,  # the first word to read from each row of the frame
    words=frame_store.SIDE_BITS,  # how many to read
    last_column=COLUMN_BITS,
    last_row=frame_store.SIDE_BITS,
    history=14,  # pixels from one that enters the running sums to the one that leaves them
    double_step=1,  # windows are two pixels apart
    first_index=INDEX_BITS,  # where the strip starts in the scratch memory, which is where the one before it ends
    pitch=COLUMN_BITS + 1,
    odd_columns=COLUMN_BITS,  # with a step of 2, a row holds its even columns and then, from here, its odd ones
    band_rows=8,  # rows of windows in a band, less one
    lead_rows=8,  # rows of pixels that may be written while the band before them is unfinished
    opening_rows=8,  # the same for the strip's first rows, which follow the last band of the strip before
)
STRIP_WORDS = (STRIP.size + 1) // 2

HIT_BYTES = 4  # the scratch index of the window's origin, and above it the band's number, counted from the job's start

_MAX_BANDS = 1 << 12  # with the largest scratch index, this fits a hit


def _largest(field: str) -> int:
    return (1 << STRIP.widths[field]) - 1


@dataclass(frozen=True)
class _Strip:
    """One strip, and how it is laid out in the scratch memory."""

    level: int
    tile: Tile
    step: int
    across: Axis  # with `down`, places the tile's first pixel in the stored frame
    down: Axis
    window: tuple[int, int]
    sizes: HaarSizes
    scratch: ScratchSizes

    @property
    def odd_columns(self) -> int:
        """Where a row's odd columns start if the step is 2: half a group of `gathered_words` on from the even ones."""
        group = gathered_words(self.sizes, self.scratch)
        even_columns = self.tile.width // 2 + 1
        return even_columns + (group // 2 - even_columns) % group

    @property
    def windows_across(self) -> int:
        return (self.tile.width - self.window[0]) // self.step + 1

    @cached_property
    def pitch(self) -> int:
        """The mean distance between rows. Each row starts at the multiple of `pair_stride` at or below its place.

        Rows of windows lie an odd multiple of that stride apart, so that a clump of hits spreads over all the lanes.
        Of those pitches, the best is that which leaves the fewest lanes empty between two rows of windows.
        """
        stride, banks, columns = self.scratch.pair_stride, self.scratch.banks, self.tile.width + 1
        used = columns if self.step == 1 else self.odd_columns + columns // 2

        def suits(pitch: int) -> bool:
            return pitch // stride * stride >= used and (stride == 1 or pitch * self.step % (2 * stride) == stride)

        def empty_lanes(pitch: int) -> int:
            return (pitch * self.step - self.windows_across) % banks

        pitches = [pitch for pitch in range(used, used + banks) if suits(pitch)]
        return min(pitches, key=empty_lanes)

    @property
    def scratch_words(self) -> int:
        """From this strip's first row to the next strip's."""
        return (self.tile.height + 1) * self.pitch // self.scratch.pair_stride * self.scratch.pair_stride

    @property
    def window_rows(self) -> int:
        return (self.tile.height - self.window[1]) // self.step + 1

    def pixel_rows(self, window_rows: int) -> int:
        """How many rows of the integral image that many rows of windows read."""
        return (window_rows - 1) * self.step + self.window[1] + 1

    @cached_property
    def band_rows(self) -> int:
        """Rows of windows in a band. Bands are as tall as can be, less some room for the scaler to run ahead."""
        most = (self.scratch.words // self.pitch - self.pixel_rows(1)) // self.step + 1
        queue_rows = self.sizes.queued_windows // self.windows_across
        bands = -(-self.window_rows // min(most - min(queue_rows // 2, most // 2), _largest("band_rows") + 1))
        return -(-self.window_rows // bands)

    @property
    def bands(self) -> int:
        return -(-self.window_rows // self.band_rows)

    def free_words(self, band: int) -> int:
        """How many words the scaler may write while the lanes are on `band`."""
        window_rows = min(self.band_rows, self.window_rows - band * self.band_rows)
        return self.scratch.words - self.pixel_rows(window_rows) * self.pitch

    def record(self, first_index: int, free_words: int) -> bytes:
        """The strip's STRIP record. `free_words` is that of the last band of the strip before."""
        across, down, columns = self.across.skipping(-1), self.down.skipping(-1), self.tile.width + 1
        one = 1 << POSITION_FRACTION_BITS
        first_word, last_word = across.first >> PHASE_BITS, across.skipping(columns - 1).first + one >> PHASE_BITS
        return STRIP.pack(
            x_phase=(across.first + one) % (1 << PHASE_BITS),
            x_step=across.step,
            y_first=down.first,
            y_step=down.step,
            first_word=first_word,
            words=last_word - first_word + 1,
            last_column=self.tile.width,
            last_row=self.tile.height,
            history=columns * (self.window[1] - 2),
            double_step=self.step - 1,
            first_index=first_index % self.scratch.words,
            pitch=self.pitch,
            odd_columns=self.odd_columns,
            band_rows=self.band_rows - 1,
            lead_rows=min(self.free_words(0) // self.pitch, _largest("lead_rows")),
            opening_rows=min(free_words // self.pitch, _largest("opening_rows")),
        ).to_bytes(2 * STRIP_WORDS, "little")


@dataclass(frozen=True, eq=False)
class ScanPass:
    """One job of the detector, on one picture in the frame store."""

    grey: np.ndarray
    cascade: Cascade
    strips: Sequence[_Strip]

    @cached_property
    def _first_indices(self) -> list[int]:
        return [0, *accumulate(strip.scratch_words for strip in self.strips[:-1])]

    @cached_property
    def plan(self) -> bytes:
        """What the job reads from `frame_store.SCAN_PLAN_ADDRESS`."""
        free_words = [0, *(strip.free_words(strip.bands - 1) for strip in self.strips[:-1])]
        return b"".join(map(_Strip.record, self.strips, self._first_indices, free_words))

    def job(self, slot: int) -> bytes:
        return JOB.to_bytes(
            slot=slot,
            row_words=frame_store.row_words(self.grey.shape[1]),
            strips=len(self.strips),
            stages=len(self.cascade.stages),
            inner_width=self.cascade.window[0] - 2,
            inner_height=self.cascade.window[1] - 2,
            inner_area=self.cascade.inner_area,
            flat_limit=self.cascade.flat_limit,
        )

    @cached_property
    def bands(self) -> list[tuple[_Strip, int, int]]:
        """By the number that a hit carries: the strip, that strip's first scratch index, and the band's top row."""
        return [
            (strip, first_index, band * strip.band_rows * strip.step)
            for strip, first_index in zip(self.strips, self._first_indices, strict=True)
            for band in range(strip.bands)
        ]

    def hits(self, result: bytes) -> np.ndarray:
        """The job's result as rows of a level's number, y and x in that level."""
        hits, words = [], self.strips[0].scratch.words
        for hit in np.frombuffer(result, f"<u{HIT_BYTES}").tolist():
            strip, first_index, top = self.bands[hit // words]
            y, column = divmod((hit - first_index - top * strip.pitch) % words, strip.pitch)
            hits.append((strip.level, strip.tile.top + top + y, strip.tile.left + column * strip.step))
        return np.array(hits, np.int32).reshape(-1, 3)


def only_pass(
    size: tuple[int, int], cascade: Cascade, levels: Sequence[Level], sizes: HaarSizes, scratch: ScratchSizes
) -> ScanPass:
    """The one job that scans any frame of `size`, for gateware that has no host to cut its frames up."""
    width, height = size
    passes = list(scan_passes(np.zeros((height, width), np.uint8), cascade, levels, sizes, scratch))
    if not passes:
        raise FfpError(f"the smallest window does not fit a frame of {width}x{height}: lower --min-size")
    if len(passes) > 1:
        raise FfpError(f"the scan of a {width}x{height} frame is too long for one job: raise --scale-factor")
    return passes[0]


def scan_passes(
    grey: np.ndarray,
    cascade: Cascade,
    levels: Sequence[Level],
    sizes: HaarSizes,
    scratch: ScratchSizes,
) -> Iterator[ScanPass]:
    """The jobs that together scan `levels`. A frame too large to store has its levels made here, in tiles."""
    window, max_width = cascade.window, widest_strip(cascade, sizes, scratch) - 1

    def strips_of(number: int, area: Tile, across: Axis, down: Axis) -> Iterator[_Strip]:
        step = levels[number].step
        for left, width in spans(area.width, window[0], step, max_width):
            for top, height in spans(area.height, window[1], step, frame_store.MAX_SIDE):
                tile = Tile(area.left + left, area.top + top, width, height)
                yield _Strip(number, tile, step, across.skipping(left), down.skipping(top), window, sizes, scratch)

    def passes(picture: np.ndarray, strips: Iterable[_Strip]) -> Iterator[ScanPass]:
        batch: list[_Strip] = []
        bands = 0
        for strip in strips:
            if bands + strip.bands > _MAX_BANDS:
                yield ScanPass(picture, cascade, batch)
                batch, bands = [], 0
            batch.append(strip)
            bands += strip.bands
        if batch:
            yield ScanPass(picture, cascade, batch)

    height, width = grey.shape
    if frame_store.fits(width, height):
        yield from passes(
            grey,
            chain.from_iterable(
                strips_of(
                    number,
                    Tile(0, 0, level.width, level.height),
                    Axis.between(width, level.width),
                    Axis.between(height, level.height),
                )
                for number, level in enumerate(levels)
            ),
        )
        return
    unscaled, tile_side = Axis.between(1, 1), math.isqrt(frame_store.MAX_PIXELS)
    for number, level in enumerate(levels):
        for tile in tiles(level, window, tile_side, tile_side):
            yield from passes(resample(grey, level, tile), strips_of(number, tile, unscaled, unscaled))
