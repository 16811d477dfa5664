"""Chooses the segments, bands and strips that take the fewest cycles, by a quick estimate of each."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product, starmap

from ffp.engine import timing
from ffp.engine.formats import instruction_words
from ffp.engine.frame.buffers import Band, Buffer, lay_out
from ffp.engine.frame.trunk import Link, clipped
from ffp.engine.instruction import tiling
from ffp.engine.layout import Drain
from ffp.engine.sizes import NetworkSizes
from ffp.engine.stream import CLOCKS_A_WORD, PIECE_CLOCKS
from ffp.errors import FfpError
from ffp.scratch import ScratchSizes

_BAND_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_HEIGHTS_TRIED = 8  # of the tallest strips that fit: a lower one may fill its tiles better
_UNEVEN_STRIPS = 2  # at the top: the first may only fill a buffer, and the next be short


@dataclass(frozen=True)
class Segment:
    links: Sequence[Link]
    bands: Sequence[Band]


class Planner:
    def __init__(self, sizes: NetworkSizes, scratch: ScratchSizes) -> None:
        self._sizes, self._scratch = sizes, scratch
        self._overhead = instruction_words(sizes, scratch) + timing.TABLE_LATENCY + timing.flush(scratch, 1) + 2

    def segments(self, trunk: Sequence[Link]) -> list[Segment]:
        """By dynamic programming: the quickest plan up to a layer is that up to an earlier one, plus a segment."""
        best: dict[int, tuple[float, list[tuple[Sequence[Link], int]]]] = {0: (0, [])}
        for end in range(1, len(trunk) + 1):
            if end < len(trunk) and not self._can_store(trunk[end]):
                continue
            for start in sorted(best, reverse=True):
                if not (choice := self._band_count(trunk[start:end])):
                    break
                cycles = best[start][0] + choice[0]
                if end not in best or cycles < best[end][0]:
                    best[end] = cycles, [*best[start][1], (trunk[start:end], choice[1])]
        if len(trunk) not in best:
            raise self._no_room(trunk[max(best)])
        return [Segment(links, self._bands(links, count)) for links, count in best[len(trunk)][1]]

    def _can_store(self, reader: Link) -> bool:
        """The writer's move from one stored row to the next must fit a signed scratch index."""
        return reader.planes * reader.columns.size <= self._scratch.words // 2

    def _no_room(self, link: Link) -> FfpError:
        room = f"this build's {2 * self._scratch.words:,} bytes of scratch memory"
        return FfpError(f"no strip of the frame fits {room}, from {link.stage.name} on")

    def _band_count(self, links: Sequence[Link]) -> tuple[float, int] | None:
        """The cycles and the best number of bands, judged by a middle one, whose overlaps are the largest."""
        best = None
        for count in _BAND_COUNTS:
            if count > max(links[-1].stage.output_shape[1] // 2, 1):  # a piece of the SDRAM is at least two words
                break
            choice = self._strips(links, _columns(links, count)[count // 2])
            if choice and best and choice[0] * count >= best[0]:
                break
            if choice:
                best = choice[0] * count, count
        return best

    def _bands(self, links: Sequence[Link], count: int) -> list[Band]:
        choices = [self._strips(links, columns) for columns in _columns(links, count)]
        if all(choices):
            return [choice[1] for choice in choices if choice]
        if count >= links[-1].stage.output_shape[1] // 2:
            raise self._no_room(links[0])
        return self._bands(links, count + 1)

    def _strips(self, links: Sequence[Link], columns: range) -> tuple[float, Band] | None:
        def band(strip_rows: int | None, starts_short: bool = False) -> Band | None:
            return lay_out(links, columns, strip_rows, self._scratch, starts_short=starts_short)

        if whole := band(None):
            return self._cycles(whole), whole
        heights = range(1, links[-1].stage.output_shape[0] + 1)
        fitting = heights[: bisect_left(heights, True, key=lambda rows: not band(rows))]
        bands = filter(None, starmap(band, product(fitting[-_HEIGHTS_TRIED:], (False, True))))
        return min(((self._cycles(each), each) for each in bands), key=lambda choice: choice[0], default=None)

    def _cycles(self, band: Band) -> float:
        cleared = band.lasting_end + sum(each.words for each in band.buffers if each.padded and not each.lasts)
        clearing = cleared / self._scratch.banks + 4 * self._overhead
        working = sum(map(self._working, band.buffers))
        return clearing + self._loading(band, working) + working

    def _loading(self, band: Band, working: float) -> float:
        buffer = band.buffers[0]
        link, row_words = buffer.link, buffer.link.planes * len(buffer.columns)
        pieces = link.planes * (len(buffer.columns) < link.columns.size)
        instructions = link.rows.size if link.planes > 1 else len(buffer.strips)
        cycles = link.rows.size * (row_words * CLOCKS_A_WORD + pieces * PIECE_CLOCKS) + instructions * self._overhead
        return cycles - self._read_ahead(band, working, row_words) if buffer.written_in_pairs else cycles

    def _read_ahead(self, band: Band, working: float, row_words: int) -> float:
        """The clocks saved by loading two words on each, which must reach the ring during the strip before.

        That strip's own weights and stores take the SDRAM first.
        """
        buffer, last = band.buffers[0], band.buffers[-1]
        rows, (stored_rows, _, channels) = buffer.link.rows.size, last.link.stage.output_shape
        spare_a_row = (working - stored_rows * len(last.outputs) * channels / 2) / rows
        weights = sum(_program_words(each.link) for each in band.buffers)
        heights = [len(clipped(buffer.new_rows(strip), rows)) for strip in buffer.strips]
        return sum(
            count * min(height * row_words / 2, max(before * spare_a_row - weights, 0), 2 * self._sizes.ring_words)
            for (before, height), count in Counter(pairwise(heights)).items()
        )

    def _working(self, buffer: Buffer) -> float:
        link, strips, gap = buffer.link, buffer.strips, buffer.pitch - len(buffer.outputs)
        ends = {*strips[:_UNEVEN_STRIPS], strips[-1]}
        heights = Counter(len(buffer.output_rows(strip)) for strip in ends)
        heights[buffer.strip_rows] += len(strips) - len(ends)
        runs = {rows * buffer.pitch - gap: count for rows, count in heights.items() if rows}
        cycles = sum(count * self._run(link, positions, buffer.drain) for positions, count in runs.items())
        if link.head:
            parts = link.rows.stride * len(strips)
            cycles += parts * buffer.column_phases * self._run(link.head, -(-link.rows.size * buffer.pitch // parts))
        if buffer.lasts and buffer.rewind_words:
            cycles += ((len(strips) - 1) // buffer.places + 1) * (buffer.rewind_words + self._overhead)
        return cycles

    def _run(self, link: Link, positions: int, drain: Drain = Drain.SINGLE) -> float:
        bundles, steps, _ = link.stage.work
        streaming = _program_words(link) * CLOCKS_A_WORD - self._sizes.ring_words
        clocks, _, width = tiling(positions, steps, link.lanes, drain)
        return self._overhead + width // drain.words + max(bundles * (clocks + timing.BUNDLE_OVERHEAD), streaming)


def _program_words(link: Link) -> int:
    """In the SDRAM."""
    bundles, _, words = link.stage.work
    return 2 * (words + timing.BUNDLE_OVERHEAD * bundles)


def _columns(links: Sequence[Link], count: int) -> list[range]:
    width = links[-1].stage.output_shape[1]
    return [range(width * band // count, width * (band + 1) // count) for band in range(count)]
