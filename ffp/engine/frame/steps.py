"""The instructions that take one band of a segment down the frame."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ffp.engine.formats import Operation, Packing, Source
from ffp.engine.frame.buffers import Band, Buffer, whole_rows
from ffp.engine.frame.trunk import Link, clipped
from ffp.engine.instruction import Instruction
from ffp.engine.layout import ONCE, Axis, Drain, Layout, Walk
from ffp.engine.lowering import lower_bundles, swept
from ffp.engine.sizes import NetworkSizes
from ffp.engine.stream import Piece, joined
from ffp.scratch import ScratchSizes

_IDENTITY = 0x0101  # a diagonal step whose two weights are 1
_BIAS_WORDS = 4  # of the SDRAM, at a bundle's end


@dataclass(frozen=True)
class Step:
    """An instruction, and the indices that its own count from."""

    instruction: Instruction
    read_base: int = 0
    write_base: int = 0
    clear_end: int = 0
    loads: tuple[Piece, ...] = ()  # what follows a LOAD's header, in place of weights and biases


@dataclass(frozen=True)
class Stored:
    """Activations in the SDRAM."""

    source: Source
    layout: Layout


class BandSteps:
    """`stored` is the segment's input. `targets` says where its last layer and its heads store their outputs."""

    def __init__(
        self, band: Band, stored: Stored, targets: Mapping[Link, Layout], sizes: NetworkSizes, scratch: ScratchSizes
    ) -> None:
        self._band, self._stored, self._targets, self._sizes, self._scratch = band, stored, targets, sizes, scratch
        self._lowered: dict[Link, Instruction] = {}

    def __iter__(self) -> Iterator[Step]:
        buffers = self._band.buffers
        # Even with nothing to clear, these put the last stores far enough behind the first load for it to wait.
        yield from _clear(0, max(self._band.lasting_end, self._scratch.banks))
        for strip in range(buffers[-1].strips.stop):
            for writer, buffer in zip([None, *buffers], buffers, strict=False):
                if strip not in buffer.strips:
                    continue
                rows, layout = clipped(buffer.new_rows(strip), buffer.link.rows.size), buffer.layout(strip)
                yield from self._make_room(buffer, strip)
                if rows:
                    yield from self._layer(writer, strip, layout) if writer else self._load(buffer, rows, layout)
                    yield from self._head(buffer, rows, layout)
            yield from self._layer(buffers[-1], strip, self._targets[buffers[-1].link])

    def _make_room(self, buffer: Buffer, strip: int) -> Iterator[Step]:
        """Leaves the buffer with the rows that it keeps, and with zeros in its padding."""
        link, layout = buffer.link, buffer.layout(strip)
        if buffer.padded and not buffer.lasts:
            yield from _clear(buffer.start, buffer.start + whole_rows(buffer.words, self._scratch))
        if not buffer.lasts or strip == buffer.strips.start:
            return
        if buffer.rewind_words and not buffer.place(strip):
            copy = self._copy(buffer, buffer.kept_phases, buffer.kept_rows)
            yield Step(replace(copy, name="rewind"), layout.start + buffer.places * buffer.drift_words, layout.start)
        needed = link.rows.padded(range(link.stage.output_shape[0]))
        for row in buffer.new_rows(strip):
            if link.rows.size <= row < needed.stop:
                zeros = replace(self._copy(buffer, 1, 1), clamp=(0, 0))
                yield Step(zeros, layout.start, layout.index(row + layout.top, 0, 0))

    def _copy(self, buffer: Buffer, phases: int, rows: int) -> Instruction:
        """Copies the first `rows` of the first `phases` of every plane, in the order of their indices."""
        column_phase, plane, phase = np.indices((buffer.column_phases, buffer.link.planes, phases)).reshape(3, -1)
        starts = column_phase * buffer.column_phase_words + plane * buffer.plane_words + phase * buffer.phase_words
        bundles = Instruction(
            name="clear",
            operation=Operation.WEIGH,
            read_starts=starts,
            write_starts=starts,
            weights=np.full((len(starts), 1), _IDENTITY),
            biases=np.zeros((len(starts), 2), int),
            shifts=np.zeros((len(starts), 2), int),
            packing=Packing.DIAGONAL,
            clamp=(0, 255),
        )
        return swept(bundles, (Walk(Axis(1), rows * buffer.pitch), ONCE), 0, self._sizes.positions)

    def _load(self, buffer: Buffer, rows: range, target: Layout) -> Iterator[Step]:
        """The writer has two loops, so with more than one plane each row takes an instruction."""
        planes, columns, stored = buffer.link.planes, buffer.columns, self._stored
        source, across = stored.source, Walk(target.columns, len(columns), columns.start + target.left)
        if buffer.written_in_pairs:
            across = across.in_pairs(buffer.filling, len(columns))
        if buffer.filling is Drain.SPLIT:
            source = Source.SHUFFLED_FRAME
        for part in [rows] if planes == 1 else [range(row, row + 1) for row in rows]:
            outer = Walk(target.planes, planes) if planes > 1 else Walk(target.rows, len(part), part[0] + target.top)
            count = len(columns) * outer.count
            load = Instruction(
                name="load",
                operation=Operation.LOAD,
                read=(Walk(Axis(0), across.count * outer.count), ONCE, ONCE),
                write=(across, outer),
                weights=np.zeros((1, 0), int),
                packing=Packing.BYTES if buffer.written_in_pairs else Packing.HALVES,
                hold=False,
                drain=buffer.filling,
            )
            starts = [_index(stored.layout, row, columns.start, plane) for row in part for plane in range(planes)]
            pieces = [Piece(source, start, len(columns)) for start in starts]
            # Whatever comes next in the SDRAM fills the last word, and stands in for the biases.
            first, *others = joined([*pieces, Piece(source, starts[-1] + len(columns), count % 2 + _BIAS_WORDS)])
            if source is Source.MAPS and part.start == columns.start == 0:
                first = replace(first, source=Source.NEW_MAPS)
            yield Step(load, write_base=_index(target, part.start, columns.start), loads=(first, *others))

    def _layer(self, buffer: Buffer, strip: int, target: Layout) -> Iterator[Step]:
        if rows := buffer.output_rows(strip):
            link, source = buffer.link, buffer.layout(strip)
            read_base = _index(source, link.rows.padded(rows).start, buffer.columns.start - buffer.left)
            yield self._run(link, source, read_base, target, rows, buffer.outputs)

    def _head(self, buffer: Buffer, rows: range, source: Layout) -> Iterator[Step]:
        """The buffer is laid out for the stride of the trunk's next layer, so a head reads it a phase at a time."""
        if not (head := buffer.link.head):
            return
        for row_phase, column_phase in np.ndindex(source.rows.period, source.columns.period):
            down, across = rows[row_phase :: source.rows.period], buffer.columns[column_phase :: source.columns.period]
            if down and across:
                yield self._run(head, source, _index(source, down[0], across[0]), self._targets[head], down, across)

    def _run(self, link: Link, source: Layout, read_base: int, target: Layout, rows: range, columns: range) -> Step:
        """Works out these rows and columns of the link's output, from inputs that start at `read_base`."""
        if link not in self._lowered:
            window = replace(source, start=0, top=link.rows.padding, left=link.columns.padding)
            drain = next((each.drain for each in self._band.buffers if each.link is link), Drain.SINGLE)
            bundles = lower_bundles(link.stage, window, replace(target, start=0, top=0, left=0))
            self._lowered[link] = replace(bundles, stores=link in self._targets, drain=drain)
        write = _walk(target.columns, columns, target.left), _walk(target.rows, rows, target.top)
        instruction = swept(self._lowered[link], write, source.rows.step, link.lanes)
        return Step(instruction, read_base, _index(target, rows[0], columns[0]))


def _clear(start: int, end: int) -> Iterator[Step]:
    """A clear starts where the instruction before it says that it ends. A measurement itself writes nothing."""
    yield Step(Instruction(name="clear", operation=Operation.MEASURE), clear_end=start)
    yield Step(
        Instruction(name="clear", operation=Operation.MEASURE, clear=True, region_words=end - start), clear_end=end
    )


def _index(layout: Layout, row: int, column: int, plane: int = 0) -> int:
    return layout.index(row + layout.top, column + layout.left, plane)


def _walk(axis: Axis, coordinates: range, origin: int) -> Walk:
    """Only a head's coordinates are not consecutive, and its map has no phases."""
    return Walk(replace(axis, step=axis.step * coordinates.step), len(coordinates), coordinates.start + origin)
