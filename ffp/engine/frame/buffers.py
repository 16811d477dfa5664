"""Where a segment keeps the input of each of its layers in the scratch memory.

Successive strips of a layer read some of the same rows. So that those need be neither worked out again nor copied,
a buffer *drifts*: each strip's rows lie further on, by as many rows as the strip moves down the frame. Each plane
thereby moves into rows of the next plane that are no longer needed, and only the last needs spare room. When that is
used up, the shared rows are copied back to the start, which is a *rewind*.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ffp.engine.formats import HEADER_REACH, ROW_BITS, SHUFFLED_WORDS
from ffp.engine.frame.trunk import Link, clipped
from ffp.engine.layout import Axis, Drain, Layout, Pairing, aligned_pitch, phases
from ffp.scratch import ScratchSizes


class Buffer:
    """The input of `link` for these `outputs` columns, and for the `rows` of output that its first strip has.

    It is filled by `writer` or, if there is none, from the SDRAM. `filling` says how many words come on a
    clock, and `drain` says the same of the link's own outputs.

    It holds, from outermost to innermost: the phases of the stride across, planes, the phases of the stride down, rows
    and columns. Padding columns are thus at the same places in all the rows that a plane can drift through.
    """

    def __init__(
        self, link: Link, writer: Link | None, outputs: range, rows: range, *, drifts: bool, drain: Drain
    ) -> None:
        self.link, self.outputs, self.strip_rows, self.first_row = link, outputs, len(rows), rows.start
        down, across = link.rows, link.columns
        padded, self.columns = across.padded(outputs), across.inputs(outputs)
        self.left, right = self.columns.start - padded.start, padded.stop - self.columns.stop
        self.pitch, self.column_phases = phases(
            len(self.columns), self.left, right, across.window, across.stride, may_overrun=True
        )
        self.padded = any(link.stage.neurons.padding)
        self.drain, self.filling = drain, Drain.SINGLE
        if writer.gains_by_doubling if writer else self._loads_in_pairs():
            self.filling = Drain.doubled(self.column_phases)
        self.written_in_pairs = self.filling is not Drain.SINGLE
        self.pitch = aligned_pitch(self.pitch, drain, self.written_in_pairs)
        self.kept_rows, self.kept_phases = -(-down.overlap // down.stride), min(down.overlap, down.stride)
        self.phase_words = (len(rows) + self.kept_rows) * self.pitch
        self.plane_words = down.stride * self.phase_words
        if self.kept_phases < down.stride:
            self.plane_words -= self.kept_rows * self.pitch
        self.lasts = drifts and (self.padded or down.overlap > 0)  # whether the next strip needs its content
        self.start = 0
        self.places = 1  # the number of positions that it drifts through between rewinds

    def _loads_in_pairs(self) -> bool:
        """Whether the two halves of each table word are neighbours here."""
        width = len(self.columns)
        if self.column_phases == 1:
            return width % 2 == 0
        whole_groups = self.columns.start % SHUFFLED_WORDS == width % SHUFFLED_WORDS == 0
        return self.link.shuffles and whole_groups

    @property
    def drift_words(self) -> int:
        return self.strip_rows * self.pitch

    @property
    def place_words(self) -> int:
        """What one more place to drift to adds to its size."""
        return self.column_phases * self.drift_words

    @property
    def rewind_words(self) -> int:
        return self.column_phases * self.link.planes * self.kept_phases * self.kept_rows * self.pitch

    @property
    def column_phase_words(self) -> int:
        return self.link.planes * self.plane_words + (self.places - 1) * self.drift_words + self.left

    @property
    def _column_axis(self) -> Axis:
        return Axis(1, self.column_phases, self.column_phase_words)

    @property
    def skew(self) -> int:
        """The offset, 0 or 1, that brings each pair of words to an even index."""
        return self._column_axis.offset(self.left) % 2 * self.written_in_pairs

    @property
    def words(self) -> int:
        words = self.skew + self.column_phases * self.column_phase_words
        return words + words % 2

    @property
    def strips(self) -> range:
        """From the first that puts a row into it, to the last that reads it."""
        first = max((self.link.rows.stride * self.strip_rows - self.window(0).stop) // self._advance, 0)
        return range(first, -(-(self.link.stage.output_shape[0] - self.first_row) // self.strip_rows))

    @property
    def _advance(self) -> int:
        return self.strip_rows * self.link.rows.stride

    def _unclipped_rows(self, strip: int) -> range:
        first = self.first_row + strip * self.strip_rows
        return range(first, first + self.strip_rows)

    def output_rows(self, strip: int) -> range:
        return clipped(self._unclipped_rows(strip), self.link.stage.output_shape[0])

    def window(self, strip: int) -> range:
        """The rows of the input that it holds during a strip."""
        return self.link.rows.padded(self._unclipped_rows(strip))

    def new_rows(self, strip: int) -> range:
        """Those of them that the strip before did not hold, padding included."""
        window = self.window(strip)
        return window[-self._advance :] if strip else window

    def place(self, strip: int) -> int:
        return (strip - self.strips.start) % self.places

    def layout(self, strip: int) -> Layout:
        """Gives the index of an activation by its row and column in the whole map."""
        return Layout(
            pairing=Pairing.CHANNELS,
            rows=Axis(self.pitch, self.link.rows.stride, self.phase_words),
            columns=self._column_axis,
            planes=Axis(self.plane_words),
            words=self.words,
            top=-self.window(strip).start,
            left=self.left - self.columns.start,
            start=self.start + self.skew + self.place(strip) * self.drift_words,
        )


@dataclass(frozen=True)
class Band:
    """A segment's buffers for one band of columns. Those that last lie first, and end at the index `lasting_end`."""

    buffers: Sequence[Buffer]
    lasting_end: int


def lay_out(
    links: Sequence[Link], columns: range, strip_rows: int | None, scratch: ScratchSizes, *, starts_short: bool
) -> Band | None:
    """For these columns of the last layer's output, `strip_rows` of it at a time or else all at once; if they fit.

    If the rows do not divide into whole strips, `starts_short` makes the first strip the short one, and not the last.
    """
    buffers: list[Buffer] = []
    rows, first_row = links[-1].stage.output_shape[0], 0
    if strip_rows:
        first_row = _first_row(links)
        rows, first_row = strip_rows, first_row - (first_row - rows) % strip_rows * starts_short
    for writer, link in reversed(list(pairwise([None, *links]))):
        assert link
        drain = buffers[0].filling if buffers else Drain.SINGLE
        first_rows = range(first_row, first_row + rows)
        buffer = Buffer(link, writer, columns, first_rows, drifts=bool(strip_rows), drain=drain)
        if len(buffer.window(0)) > 1 << ROW_BITS or buffer.words > HEADER_REACH:
            return None
        buffers.insert(0, buffer)
        columns = buffer.columns
        if strip_rows:
            rows, first_row = rows * link.rows.stride, _row_before(link, first_row)
        else:
            rows = len(link.rows.inputs(range(rows)))

    # A buffer that does not last is needed only while one of its neighbours is, so these take two areas in turn.
    passing = [0 if buffer.lasts else whole_rows(buffer.words, scratch) for buffer in buffers]
    room = scratch.words - scratch.banks - max(map(sum, zip(passing, [*passing[1:], 0], strict=True)))
    lasting = [buffer for buffer in buffers if buffer.lasts]
    spare = room - sum(buffer.words for buffer in lasting)
    if spare < 0:
        return None
    _share_out(spare, [buffer for buffer in lasting if buffer.rewind_words])

    end = 0
    for buffer in lasting:
        buffer.start, end = end, end + buffer.words
    end = whole_rows(end, scratch)
    for number, (buffer, words) in enumerate(zip(buffers, passing, strict=True)):
        if words:
            buffer.start = scratch.words - words if number % 2 else end
    return Band(buffers, end)


def whole_rows(words: int, scratch: ScratchSizes) -> int:
    """The scratch memory is cleared a row of all its banks at a time."""
    return -(-words // scratch.banks) * scratch.banks


def _row_before(link: Link, first_row: int) -> int:
    """Where the first strip of the layer before `link` starts, if it is to end with the last row that `link` reads."""
    return first_row * link.rows.stride - link.rows.padding + link.rows.overlap


def _first_row(links: Sequence[Link]) -> int:
    """Later layers lag behind earlier ones, so the last starts so far above the frame that none misses row 0."""
    last = 0
    while True:
        rows = [last]
        for link in links[:0:-1]:
            rows.append(_row_before(link, rows[-1]))
        if max(rows) <= 0:
            return last
        last -= 1


def _share_out(spare: int, buffers: Sequence[Buffer]) -> None:
    """Gives the buffers room to drift.

    The rewinds take least time if each buffer's share goes as the square root of a place's words times a rewind's.
    Those with the largest places choose first, so that the others can use what they leave.
    """
    waiting = sorted(buffers, key=lambda buffer: buffer.place_words)
    while waiting:
        claims = [math.sqrt(each.rewind_words * each.place_words) for each in waiting]
        buffer = waiting.pop()
        share = min(int(spare * claims[-1] / sum(claims)), HEADER_REACH - buffer.words)
        buffer.places += min(share // buffer.place_words, len(buffer.strips) - 1)
        spare -= (buffer.places - 1) * buffer.place_words
