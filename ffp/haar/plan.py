"""A scan as the list of strips that the detector works through, and its hits read back.

A strip is a tall, narrow tile of one level, with one more column at the left and row at the top for the integral
image's leading edge; their pixels cancel out of every sum. Its integral rows go round the scratch memory, `pitch`
words apart. After each band of window rows the detector finishes those windows, which frees their rows.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from ffp import frame_store
from ffp.haar.cascade import Cascade
from ffp.haar.levels import POSITION_FRACTION_BITS, Axis, Level, Tile, resample, spans, tiles
from ffp.haar.program import STAGE_COUNT_BITS
from ffp.haar.sizes import COLUMN_BITS, HaarSizes, widest_strip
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

STRIP = Record(
    x_phase=PHASE_BITS,  # of the first column's right-hand source pixel
    x_step=_POSITION_BITS,
    y_first=-(_POSITION_BITS + 1),
    y_step=_POSITION_BITS,
    first_word=-frame_store.SIDE_BITS,  # of the words that are read from each source row
    words=frame_store.SIDE_BITS,
    last_column=COLUMN_BITS,
    last_row=frame_store.SIDE_BITS,
    history=14,  # pixels from one that enters the running sums to the one that leaves them
    double_step=1,
    pitch=COLUMN_BITS + 1,
    odd_columns=COLUMN_BITS,  # with a step of 2, a row holds its even columns and then, from here, its odd ones
    band_rows=8,  # window rows in a band, less one
    lead_rows=5,  # pixel rows that may be written while the band before them is unfinished
)
STRIP_WORDS = (STRIP.size + 1) // 2

HIT_BYTES = 4  # the scratch index of the window's origin, and above it the band's number, counted from the job's start

_LEAD_ROWS = 6
_MAX_BANDS = 1 << 12  # with the largest scratch index, this fits a hit


class _Strip(NamedTuple):
    level: int
    tile: Tile
    step: int
    pitch: int
    band_rows: int
    bands: int
    record: bytes


def _pitch(columns: int, step: int, banks: int) -> int:
    """The least pitch that puts a window's neighbours above and below into banks far from its own."""
    near = (
        {0}
        if banks < 8
        else {0, 1, banks // 2, banks - 1}
        if banks < 16
        else {0, 1, 2, banks // 2, banks - 2, banks - 1}
    )
    return next((pitch for pitch in range(columns, columns + banks) if pitch * step % banks not in near), columns)


def _strip(
    level: int, tile: Tile, step: int, across: Axis, down: Axis, window: tuple[int, int], scratch: ScratchSizes
) -> _Strip:
    """`across` and `down` place the tile's first pixel in the stored frame."""
    across, down, columns = across.skipping(-1), down.skipping(-1), tile.width + 1
    pitch = _pitch(columns, step, scratch.banks)
    spare_rows = scratch.words // pitch - window[1] - 1
    window_rows = (tile.height - window[1]) // step + 1
    lead_rows = min(_LEAD_ROWS, spare_rows // 4)
    bands = -(-window_rows // min((spare_rows - lead_rows) // step + 1, 1 << STRIP.widths["band_rows"]))
    band_rows = -(-window_rows // bands)
    one = 1 << POSITION_FRACTION_BITS
    first_word, last_word = across.first >> PHASE_BITS, across.skipping(columns - 1).first + one >> PHASE_BITS
    record = STRIP.pack(
        x_phase=(across.first + one) % (1 << PHASE_BITS),
        x_step=across.step,
        y_first=down.first,
        y_step=down.step,
        first_word=first_word,
        words=last_word - first_word + 1,
        last_column=tile.width,
        last_row=tile.height,
        history=columns * (window[1] - 2),
        double_step=step - 1,
        pitch=pitch,
        odd_columns=(columns + 1) // 2,
        band_rows=band_rows - 1,
        lead_rows=min(spare_rows - (band_rows - 1) * step, (1 << STRIP.widths["lead_rows"]) - 1),
    )
    return _Strip(
        level, tile, step, pitch, band_rows, -(-window_rows // band_rows), record.to_bytes(2 * STRIP_WORDS, "little")
    )


@dataclass(frozen=True, eq=False)
class ScanPass:
    """One job of the detector, on one picture in the frame store."""

    grey: np.ndarray
    cascade: Cascade
    strips: Sequence[_Strip]
    scratch: ScratchSizes

    @cached_property
    def plan(self) -> bytes:
        return b"".join(strip.record for strip in self.strips)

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

    def hits(self, result: bytes) -> np.ndarray:
        bands = [(strip, band) for strip in self.strips for band in range(strip.bands)]
        hits = []
        for word in np.frombuffer(result, f"<u{HIT_BYTES}").tolist():
            number, index = divmod(word, self.scratch.words)
            strip, band = bands[number]
            top = band * strip.band_rows * strip.step
            y, column = divmod((index - top * strip.pitch) % self.scratch.words, strip.pitch)
            hits.append((strip.level, strip.tile.top + top + y, strip.tile.left + column * strip.step))
        return np.array(hits, np.int32).reshape(-1, 3)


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
                yield _strip(number, tile, step, across.skipping(left), down.skipping(top), window, scratch)

    def passes(picture: np.ndarray, strips: Iterable[_Strip]) -> Iterator[ScanPass]:
        batch: list[_Strip] = []
        bands = 0
        for strip in strips:
            if bands + strip.bands > _MAX_BANDS:
                yield ScanPass(picture, cascade, batch, scratch)
                batch, bands = [], 0
            batch.append(strip)
            bands += strip.bands
        if batch:
            yield ScanPass(picture, cascade, batch, scratch)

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
