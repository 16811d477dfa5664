"""Where on a board the network core's programs go, so that as many as possible stay there."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import TypeVar

from ffp.engine import Loadable
from ffp.engine.formats import ENTRY_STEP_BITS
from ffp.engine.sizes import MAX_TABLE_BITS
from ffp.engine.stream import address_of, room_from
from ffp.errors import FfpError
from ffp.frame_memory import FrameStore
from ffp.gateware import tag_of

# The SDRAM's room for programs is cut into equal blocks, each with a tag. A program takes one or more in a row.
BLOCKS = 8
BLOCK_ENTRIES = (1 << MAX_TABLE_BITS) // BLOCKS
_BLOCK_BYTES = room_from(0) - room_from(BLOCK_ENTRIES)

P = TypeVar("P", bound=Loadable)


@lru_cache(maxsize=4 * BLOCKS)
def moved(program: P, entry: int) -> P:
    return program.at(entry)


@lru_cache(maxsize=4 * BLOCKS)
def block_tags(program: Loadable) -> list[int]:
    """One for each block that the program takes, wherever it lies."""
    image = moved(program, 0).image
    return [tag_of(bytes([part]) + image) for part in range(-(-len(image) // _BLOCK_BYTES))]


class BlockChooser:
    """Puts a program that the board lacks over those that have gone unused for longest."""

    def __init__(self) -> None:
        self._last_used, self._uses = [0] * BLOCKS, 0

    def entries(self, programs: Sequence[Loadable], tags: list[int]) -> list[int]:
        """Where each of `programs` goes, if all are needed at once and the blocks now have these `tags`."""
        # What the board has may leave no gap that is long enough. Then all start afresh, from the first block.
        starts = self._choose(programs, tags, self._last_used) or self._choose(programs, [], [0] * BLOCKS)
        if not starts:
            total = sum(len(program.image) for program in programs)
            raise FfpError(f"the networks' programs take {total:,} bytes, and do not fit the SDRAM together")
        self._uses += 1
        for program, start in zip(programs, starts, strict=True):
            for block in _blocks(program, start):
                self._last_used[block] = self._uses
        return [start * BLOCK_ENTRIES for start in starts]

    @staticmethod
    def _choose(programs: Sequence[Loadable], tags: list[int], last_used: list[int]) -> list[int] | None:
        starts: dict[Loadable, int] = {}
        for program in programs:
            for start in range(BLOCKS):
                if tags[start:][: len(block_tags(program))] == block_tags(program):
                    starts[program] = start
        for program in (program for program in programs if program not in starts):
            taken = {block for placed, start in starts.items() for block in _blocks(placed, start)}
            fitting = [start for start in range(BLOCKS) if len(program.image) <= room_from(start * BLOCK_ENTRIES)]
            # A block that holds an earlier host's program goes after an empty one.
            costs = {
                start: max((last_used[block], any(tags[block : block + 1])) for block in _blocks(program, start))
                for start in fitting
                if taken.isdisjoint(_blocks(program, start))
            }
            if not costs:
                return None
            starts[program] = min(costs, key=costs.__getitem__)
        return [starts[program] for program in programs]


def _blocks(program: Loadable, start: int) -> range:
    return range(start, start + len(block_tags(program)))


class PackedPrograms:
    """For block RAM, which has no room for gaps: programs follow one another, and start afresh when it is full.

    The first has the first block's tag, and so on. Whoever writes one must clear the tags of those after it.
    """

    def __init__(self, store: FrameStore) -> None:
        self._store = store
        self._programs: list[Loadable] = []

    def entries(self, programs: Sequence[Loadable]) -> list[int]:
        wanted = list(dict.fromkeys([*self._programs, *programs]))
        try:
            starts = self._starts(wanted)
        except FfpError:
            starts = self._starts(wanted := list(programs))
        self._programs = wanted
        return [starts[wanted.index(program)] for program in programs]

    def number_at(self, entry: int) -> int:
        return self._starts(self._programs).index(entry)

    def _starts(self, programs: Sequence[Loadable]) -> list[int]:
        if len(programs) > BLOCKS:
            raise FfpError(f"the frame store holds at most {BLOCKS} programs")
        *starts, end = accumulate((-(-len(each.image) // (2 << ENTRY_STEP_BITS)) for each in programs), initial=0)
        self._store.require_programs(address_of(end))
        return starts


class SharedTable:
    """For a core that does not stream: small networks take turns, so they share its table while there is room."""

    def __init__(self) -> None:
        self._entries: dict[Loadable, int] = {}
        self.image = b""

    def entries(self, programs: Sequence[Loadable]) -> list[int]:
        room = 4 * programs[0].sizes.table_words
        if (total := sum(len(program.image) for program in programs)) > room:
            raise FfpError(f"the networks' programs take {total:,} bytes together, but the table holds {room:,}")
        if len(self.image) + sum(len(each.image) for each in programs if each not in self._entries) > room:
            self._entries, self.image = {}, b""
        for program in programs:
            if program not in self._entries:
                self._entries[program] = len(self.image) // 4
                self.image += program.image
        return [self._entries[program] for program in programs]
