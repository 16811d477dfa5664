"""Compiles a network for one build of the network core."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, pairwise

import numpy as np

from ffp.engine import formats
from ffp.engine.drains import with_quickest_drains
from ffp.engine.inputs import crop_instructions, on_pixel_pairs, vector_instruction
from ffp.engine.instruction import Instruction
from ffp.engine.layout import Layout, Pairing, flat, picture
from ffp.engine.lowering import Stage, Sweep, lower
from ffp.engine.program import Program
from ffp.engine.sizes import MAX_TABLE_BITS, NetworkSizes
from ffp.engine.stream import room_from
from ffp.errors import FfpError, require_range
from ffp.network import Network
from ffp.scratch import ScratchSizes


def compile_network(
    network: Network,
    sizes: NetworkSizes,
    scratch: ScratchSizes,
    *,
    slide: tuple[int, int] | None = None,
    entry: int = 0,
) -> Program:
    """The program that runs `network` once or, with `slide`, everywhere in a crop of that height and width.

    It may be loaded at any `entry`, beside other programs. Raises FfpError if it does not fit.
    """
    scratch = sizes.usable_scratch(scratch)
    require_range("a program's entry", entry, 0, (sizes.table_words or 1 << MAX_TABLE_BITS) - 1)
    height, width = slide or network.input_shape[:2]
    if slide and not network.preprocessing:
        raise FfpError("only a network that takes a crop can be slid")
    require_range("a slide's height", height, network.input_shape[0], 1 << 12)
    require_range("a slide's width", width, network.input_shape[1], 1 << 12)
    slid = (height, width) != network.input_shape[:2]
    stages = [
        Stage(name=f"layer {at + 1}", layer=layer, shape=network.shapes[at], signed=network.signed[at], slid=slid)
        for at, layer in enumerate(network.layers)
    ]
    if network.preprocessing:
        stages[0] = on_pixel_pairs(stages[0], sizes)
    if sizes.drains > 1:
        with suppress(FfpError):  # its wider rows may not fit the scratch memory
            return _program(network, with_quickest_drains(stages, sizes), sizes, scratch, slide, entry)
    return _program(network, stages, sizes, scratch, slide, entry)


def _program(
    network: Network,
    stages: Sequence[Stage],
    sizes: NetworkSizes,
    scratch: ScratchSizes,
    slide: tuple[int, int] | None,
    entry: int,
) -> Program:
    height, width = slide or network.input_shape[:2]
    rows, columns = height - network.input_shape[0] + 1, width - network.input_shape[1] + 1
    copies = rows * columns
    gathers = _can_gather(stages[0], rows, columns, sizes, scratch)
    pitch = columns + formats.gather_gap(scratch) if gathers else width + 1
    layouts = [_input_layout(stages[0], bool(network.preprocessing), height, pitch)]
    layouts += [_output_layout(writer, reader, copies) for writer, reader in pairwise([*stages, None]) if writer]
    for name, layout in zip(["the input", *(stage.name for stage in stages)], layouts, strict=True):
        _require_room(f"the activations of {name}", layout.words, scratch)
        if (size := 2 * layout.words) > (most := 2 * formats.HEADER_REACH):
            raise FfpError(f"the activations of {name} take {size:,} bytes, but a layer can have {most:,}")

    if network.preprocessing:
        instructions = crop_instructions(height, width, layouts[0], network.preprocessing.normalise, sizes)
    else:
        instructions = [vector_instruction(layouts[0])]
    sweep = Sweep(rows=rows, columns=columns, pitch=pitch)
    for stage, (source, target) in zip(stages, pairwise(layouts), strict=True):
        if stage.is_planar:
            sweep = Sweep(rows=stage.output_shape[0], columns=stage.output_shape[1], pitch=source.rows.step)
        instructions.append(lower(stage, source, target, sweep, gathers, stage.lanes(sizes)))
        sweep, gathers = Sweep(rows=1, columns=copies, pitch=copies), False

    needed = 4 * sum(instruction.table_words(sizes, scratch) for instruction in instructions)
    room = room_from(entry) if sizes.streams else 4 * (sizes.table_words - entry)
    if needed > room:
        raise FfpError(
            f"the network needs {needed:,} bytes for weights, biases and instructions, "
            f"but this build has room for {room:,}"
        )
    return Program(
        network=network,
        sizes=sizes,
        scratch=scratch,
        entry=entry,
        words=_link(instructions, sizes, scratch),
        instructions=tuple(instructions),
        slide=slide,
        input_layout=layouts[0],
        output_layout=layouts[-1],
    )


def _can_gather(first: Stage, rows: int, columns: int, sizes: NetworkSizes, scratch: ScratchSizes) -> bool:
    return (
        1 < rows <= 1 << formats.GATHER_ROW_BITS
        and columns <= 1 << formats.GATHER_WIDTH_BITS
        and first.shape[1] <= formats.gather_gap(scratch)
        and first.lanes(sizes) == sizes.positions
    )


def _input_layout(first: Stage, cropped: bool, height: int, pitch: int) -> Layout:
    pairing = Pairing.CHANNELS if first.shape[2] > 1 else Pairing.TWICE
    if first.is_planar:
        return first.planar_input(pairing)
    if pairing is Pairing.TWICE and not first.pools:
        pairing = Pairing.COLUMNS
    return picture(height, pitch, pairing, first.neurons.padding[1]) if cropped else flat(first.shape, pairing)


def _output_layout(writer: Stage, reader: Stage | None, copies: int) -> Layout:
    if reader and reader.is_planar:
        return reader.planar_input(Pairing.CHANNELS)
    needs_channels = writer.output_shape[2] > 1 or writer.is_planar or writer.pools or (reader and reader.pools)
    return flat(writer.output_shape, Pairing.CHANNELS if needs_channels else Pairing.COLUMNS, copies)


def _require_room(what: str, words: int, scratch: ScratchSizes) -> None:
    if words >= scratch.region_words:
        room = f"{2 * scratch.region_words:,}{' in each half' * scratch.split}"
        raise FfpError(f"{what} take {2 * words:,} bytes, but this build's scratch memory has {room}")


def _link(instructions: list[Instruction], sizes: NetworkSizes, scratch: ScratchSizes) -> np.ndarray:
    """Regions follow one another round the scratch memory, so that the last begins at index 0.

    In a split memory each takes a half, so that no instruction writes the half that it reads. A core that streams
    finds a region by the instruction's bases, and any other by its bundles' headers.
    """
    lengths = [-(-instruction.region_words // scratch.banks) * scratch.banks for instruction in instructions]
    spans = [scratch.region_words * bool(length) for length in lengths] if scratch.split else lengths
    starts = accumulate(spans[:-1], initial=-sum(spans[:-1]))
    source, placed = -sum(spans[:-1]), []
    for instruction, length, target in zip(instructions, lengths, starts, strict=True):
        end = target + length
        if scratch.split:
            _require_room(f"the results of {instruction.name}", length, scratch)
        else:
            _require_room(f"the input and output of {instruction.name}", end - source, scratch)
        placed.append((source, target, end))
        source = target if length else source

    # Only now are they encoded, since a lack of room explains more than a counter's limit does.
    offsets = [(0, 0) if sizes.streams else (source, target) for source, target, _ in placed]
    first_reads = [source + int(each.read_starts[0]) for each, (source, _) in zip(instructions, offsets, strict=True)]
    words = []
    for instruction, (source, target, end), offset, next_read in zip(
        instructions, placed, offsets, [*first_reads[1:], 0], strict=True
    ):
        bases = (source % scratch.words, target % scratch.words) if sizes.streams else (0, 0)
        words.append(
            instruction.field_words(sizes, scratch, end=end, last=instruction is instructions[-1], bases=bases)
        )
        words.append(instruction.bundle_words(scratch, *offset, next_read))
    return np.concatenate(words)
