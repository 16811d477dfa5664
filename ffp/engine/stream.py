"""How a program lies in the SDRAM, and how long the core waits for it to arrive."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from ffp import frame_store, wire
from ffp.engine import timing
from ffp.engine.formats import COUNT_OFFSET, ENTRY_STEP_BITS, HALF_SLOT_BITS, PIECE, SHUFFLED_WORDS, Operation, Source
from ffp.engine.instruction import Instruction
from ffp.engine.sizes import NetworkSizes
from ffp.scratch import ScratchSizes

_LONGEST_PIECE = 1 << PIECE.widths["length"]
_LEAD = 2 * timing.RING_LEAD_BLOCKS * timing.RING_BLOCK_WORDS  # SDRAM words that must lie ahead of the core

PIECE_CLOCKS = 20  # estimated: the memory is idle while the next entry of the list is read
CLOCKS_A_WORD = 1.03  # estimated: refreshes and changes of row


def address_of(entry: int) -> int:
    return frame_store.PROGRAM_ADDRESS + (entry << ENTRY_STEP_BITS)


def entry_from(address: int) -> int:
    """The first entry that lies at `address` or after it."""
    return -((frame_store.PROGRAM_ADDRESS - address) >> ENTRY_STEP_BITS)


def room_from(entry: int) -> int:
    """In bytes, up to the host's own words at the top of the SDRAM."""
    return 2 * (wire.PROBE_ADDRESS - address_of(entry))


@dataclass(frozen=True)
class Piece:
    """A run of SDRAM words."""

    source: Source
    start: int
    length: int


def joined(pieces: Iterable[Piece]) -> list[Piece]:
    """The same words in the fewest pieces that the list can hold."""
    runs: list[Piece] = []
    for piece in pieces:
        if runs and (runs[-1].source, runs[-1].start + runs[-1].length) == (piece.source, piece.start):
            runs[-1] = replace(runs[-1], length=runs[-1].length + piece.length)
        else:
            runs.append(piece)
    return [part for run in runs for part in _split(run)]


def _split(run: Piece) -> Iterator[Piece]:
    count, groups = -(-run.length // _LONGEST_PIECE), -(-run.length // SHUFFLED_WORDS)
    starts = [groups * part // count * SHUFFLED_WORDS for part in range(count)]
    for start, end in pairwise([*starts, run.length]):
        yield Piece(run.source, run.start + start, end - start)


class Stream:
    """The list of pieces that gives the core `parts` in order, and after it the parts that are bytes, each once."""

    def __init__(self, parts: Iterable[bytes | Piece]) -> None:
        self._content, self._starts = bytearray(), dict[bytes, int]()
        pieces = [part if isinstance(part, Piece) else self._kept(part) for part in parts]
        # The core reads ahead of the program's end. After these words, it takes the content for a list, harmlessly.
        self._pieces = joined([*pieces, Piece(Source.PROGRAMS, len(self._content) // 2, 2 * _LEAD)])

    def _kept(self, part: bytes) -> Piece:
        if part not in self._starts:
            self._starts[part] = len(self._content) // 2
            self._content += part
        return Piece(Source.PROGRAMS, self._starts[part], len(part) // 2)

    def image(self, address: int) -> bytes:
        content_address = address + len(self._pieces) * PIECE.size // 2
        entries = (
            PIECE.to_bytes(
                address=(piece.start + content_address * (piece.source is Source.PROGRAMS)) % (1 << HALF_SLOT_BITS),
                source=Source.PROGRAMS if piece.source is Source.SHUFFLED_FRAME else piece.source,
                length=piece.length - COUNT_OFFSET,
            )
            for piece in self._pieces
        )
        return b"".join(entries) + self._content


class RingLevel:
    """Follows the ring buffer's level through a job, to estimate how long each instruction waits for its words."""

    def __init__(self, sizes: NetworkSizes, scratch: ScratchSizes) -> None:
        self._sizes, self._scratch = sizes, scratch
        self.empty()

    def empty(self) -> None:
        """As at a job's start, when the list and then the first words must be read."""
        self._clocks_ahead: float = -_LEAD - 2 * PIECE_CLOCKS

    def wait(self, instruction: Instruction, cycles: int, pieces: int = 0) -> int:
        """For the next instruction, which would take `cycles` if it never waited, and which starts `pieces`."""
        sizes, scratch = self._sizes, self._scratch
        words = 2 * instruction.table_words(sizes, scratch)
        if instruction.operation is Operation.LOAD:
            words += instruction.steps << instruction.doubles
        if instruction.stores:  # they share the memory
            columns, rows = instruction.write
            words += len(instruction.weights) * (columns.count - instruction.write_gap) * rows.count
        needed = words * CLOCKS_A_WORD + (pieces + words / _LONGEST_PIECE) * PIECE_CLOCKS
        late = max(-self._clocks_ahead, 0)
        if instruction.operation is Operation.CROP:  # the cropper has the memory to itself
            self._clocks_ahead += late
            return round(late)
        wait = max(late, needed - self._clocks_ahead + timing.flush(scratch, instruction.drain_clocks) - cycles)
        self._clocks_ahead = min(self._clocks_ahead + cycles + wait - needed, 2 * sizes.ring_words - _LEAD)
        return round(wait)
