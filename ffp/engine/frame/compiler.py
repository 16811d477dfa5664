"""From a proposer and a frame's size to a program."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ffp import frame_store
from ffp.detector.proposer import MIN_SIDE, Proposer
from ffp.engine.formats import HALF_SLOT_BITS, Source
from ffp.engine.frame.plan import Planner
from ffp.engine.frame.program import FrameProgram
from ffp.engine.frame.steps import BandSteps, Step, Stored
from ffp.engine.frame.trunk import trunk_of
from ffp.engine.layout import Axis, Layout, Pairing, flat
from ffp.engine.sizes import NetworkSizes
from ffp.engine.stream import Piece, Stream
from ffp.errors import FfpError
from ffp.layers import Shape
from ffp.scratch import ScratchSizes

_BETWEEN_SEGMENTS = range(1 << frame_store.MAPS_BITS, 1 << HALF_SLOT_BITS)


def compile_proposer(
    proposer: Proposer, frame_shape: tuple[int, ...], sizes: NetworkSizes, scratch: ScratchSizes, *, entry: int = 0
) -> FrameProgram:
    """The program that stores the heads' maps of a (height, width) frame. Raises FfpError if it cannot run."""
    height, width = frame_shape[:2]
    if not sizes.streams:
        raise FfpError("this build keeps its programs in a table, so it cannot run a network over a whole frame")
    if min(height, width) < MIN_SIDE or not frame_store.fits(width, height):
        raise FfpError(f"a frame of {width}x{height} is too small for the detector, or does not fit a slot")
    scratch = sizes.usable_scratch(scratch)
    trunk = trunk_of(proposer, height, width, sizes)

    targets, end = {}, 0
    for head in [*(link.head for link in trunk if link.head), trunk[-1]]:
        targets[head] = _map_layout(head.stage.output_shape, end)
        end += targets[head].words
    _require_room(end, 1 << frame_store.MAPS_BITS)

    steps: list[Step] = []
    segment_words = 0
    stored = Stored(Source.FRAME, _stored_layout(trunk[0].stage.shape, frame_store.row_words(width)))
    for number, segment in enumerate(Planner(sizes, scratch).segments(trunk)):
        last = segment.links[-1]
        if last not in targets:  # segments store at the two ends of the room after the heads' maps, in turn
            layout = _stored_layout(last.stage.output_shape, last.stage.output_shape[1])
            segment_words = max(segment_words, layout.words + stored.layout.words * bool(number))
            _require_room(segment_words, len(_BETWEEN_SEGMENTS))
            targets[last] = replace(layout, start=_BETWEEN_SEGMENTS[-layout.words if number % 2 else 0])
        steps += [step for band in segment.bands for step in BandSteps(band, stored, targets, sizes, scratch)]
        stored = Stored(Source.MAPS, targets[last])
    return FrameProgram(
        sizes=sizes,
        scratch=scratch,
        entry=entry,
        steps=tuple(steps),
        stream=Stream(_parts(steps, sizes, scratch)),
        map_shapes=tuple(proposer.map_shapes(height, width)),
        segment_words=segment_words,
    )


def _map_layout(shape: Shape, start: int) -> Layout:
    """Cell after cell, each with all its channels and with room for the notes of whatever reads them."""
    return replace(flat((*shape[:2], 2 * frame_store.CELL_WORDS), Pairing.CHANNELS), start=start)


def _stored_layout(shape: Shape, pitch: int) -> Layout:
    """Each row has all its planes, so that a strip is one run of words."""
    row = -(-shape[2] // 2) * pitch
    return Layout(pairing=Pairing.CHANNELS, rows=Axis(row), columns=Axis(1), planes=Axis(pitch), words=shape[0] * row)


def _require_room(words: int, room: int) -> None:
    if words > room:
        raise FfpError(f"the frame's maps take {2 * words:,} bytes, but its slot has room for {2 * room:,}")


def _parts(steps: Sequence[Step], sizes: NetworkSizes, scratch: ScratchSizes) -> Iterator[bytes | Piece]:
    bundles: dict[int, bytes] = {}  # the strips of a layer share one array of weights
    for step in steps:
        instruction, bases = step.instruction, (step.read_base, step.write_base)
        fields = instruction.field_words(sizes, scratch, end=step.clear_end, last=step is steps[-1], bases=bases)
        if id(instruction.weights) not in bundles:
            bundles[id(instruction.weights)] = instruction.bundle_words(scratch).tobytes()
        words = bundles[id(instruction.weights)]
        if step.loads:
            yield fields.tobytes() + words[: fields.itemsize]
            yield from step.loads
        else:
            yield from (fields.tobytes(), words)
