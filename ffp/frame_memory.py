"""How much of the frame store's map a board's memory holds, and where. docs/frame-memory.md explains it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

from ffp import wire
from ffp.errors import FfpError, require_range
from ffp.frame_store import (
    ADDRESS_BITS,
    CASCADE_ADDRESS,
    MAPS_BITS,
    MAPS_OFFSET,
    PROGRAM_ADDRESS,
    PROGRAM_ADDRESS_BITS,
    SCAN_PLAN_ADDRESS,
    SLOTS,
    SPARE_SLOT,
    WORKSPACE_BITS,
    WORKSPACE_OFFSET,
    fits,
    row_words,
    slot_address,
)

WINDOW_BITS = 17  # the map is cut into windows of this size, and each may start anywhere in the memory
WINDOW = 1 << WINDOW_BITS
BLOCK_WORDS = 1024  # of an 18-kbit block of RAM
HOST_WORDS = wire.PROBE_WORDS + wire.TAG_AREA_WORDS  # after the programs
SETTINGS_WORDS = 128  # of a detect job, after the maps

_SEGMENTS_OFFSET = MAPS_OFFSET + (1 << MAPS_BITS)


@dataclass(frozen=True, kw_only=True)
class FrameStore:
    """The 16-bit words that each area of the map has. The defaults are the whole map, which takes 32 MB.

    The cores always use the whole map's addresses. A smaller memory is `packed`: it holds the frames, one work area,
    and the tables, with no gaps. Only one job runs at a time, so the work area serves every slot. It holds either a
    detect job's maps and segments, or a colour plane and its workspace, or the spare slot's picture.
    """

    packed: int = 0
    on_chip: int = 0  # block RAM, and not an SDRAM
    slots: int = SPARE_SLOT  # for frames
    frame_words: int = WORKSPACE_OFFSET  # in each of those
    map_words: int = 1 << MAPS_BITS
    segment_words: int = 2 * MAPS_OFFSET - _SEGMENTS_OFFSET  # the maps that pass between parts of a frame's program
    colour_words: int = MAPS_OFFSET
    workspace_words: int = 1 << WORKSPACE_BITS
    cascade_words: int = SCAN_PLAN_ADDRESS - CASCADE_ADDRESS
    plan_words: int = PROGRAM_ADDRESS - SCAN_PLAN_ADDRESS
    program_words: int = 1 << PROGRAM_ADDRESS_BITS

    def __post_init__(self) -> None:
        for size in fields(self):
            whole = size.default
            assert isinstance(whole, int)
            require_range(f"the frame store's {size.name}", getattr(self, size.name), 0, max(whole, 1))
        require_range("the frame store's slots", self.slots, 1, SPARE_SLOT)
        for name in ("map_words", "segment_words", "program_words"):  # used from both ends, which no window may share
            whole = getattr(FrameStore, name)
            if whole // 2 < getattr(self, name) < whole:
                raise FfpError(f"the frame store's {name} must be {whole}, or at most half of that")

    @classmethod
    def in_sdram(cls, words: int) -> "FrameStore":
        """For a power of two of words, from 4 MB."""
        if words >= 1 << ADDRESS_BITS:
            return cls()
        tables = cls(packed=1, frame_words=0, cascade_words=4 * WINDOW, plan_words=2 * WINDOW)
        if tables.words > words:
            work = {"segment_words": 2 * WINDOW, "colour_words": 3 * WINDOW, "workspace_words": WINDOW}
            tables = replace(tables, **work, cascade_words=WINDOW, plan_words=WINDOW)
        frame_windows = (words - tables.words) // tables.slots // WINDOW
        return replace(tables, frame_words=min(frame_windows * WINDOW, WORKSPACE_OFFSET))

    @classmethod
    def in_block_ram(cls, **sizes: int) -> "FrameStore":
        """With only the areas that are named."""
        return cls(**{size.name: 0 for size in fields(cls)} | {"packed": 1, "on_chip": 1} | sizes)

    @property
    def work_address(self) -> int:
        return self.slots * self.frame_words

    @property
    def work_words(self) -> int:
        return max(self.map_words + self.segment_words, self.colour_words + self.workspace_words)

    @property
    def tables_address(self) -> int:
        """Where in the memory the words start that a host trusts to stay."""
        return self.work_address + self.work_words if self.packed else CASCADE_ADDRESS

    @property
    def words(self) -> int:
        return self.tables_address + self.cascade_words + self.plan_words + self.program_words

    @cached_property
    def window_starts(self) -> dict[int, int]:
        """The memory address at which each window of the map starts. Of some windows, only the end is in use."""
        if not self.packed:
            return {window: window * WINDOW for window in range(1 << ADDRESS_BITS - WINDOW_BITS)}
        starts: dict[int, int] = {}

        def place(address: int, words: int, start: int) -> None:
            starts.update({(address + at) // WINDOW: start + at for at in range(0, words, WINDOW)})

        def place_both_ends(address: int, whole: int, words: int, start: int) -> None:
            half = whole // 2
            place(address, min(words, half), start)
            top = -(-min(words, half) // WINDOW) * WINDOW
            place(address + whole - top, top, start + words - top)

        work, tables = self.work_address, self.tables_address
        for slot in range(self.slots):
            place(slot_address(slot), self.frame_words, slot * self.frame_words)
        place(slot_address(SPARE_SLOT), self.spare_words, work)
        for first in map(slot_address, range(SLOTS)):
            place(first + WORKSPACE_OFFSET, self.workspace_words, tables - self.workspace_words)
            place(first + MAPS_OFFSET, self.colour_words, work)
            place_both_ends(first + MAPS_OFFSET, FrameStore.map_words, self.map_words, work)
            segments = work + self.map_words
            place_both_ends(first + _SEGMENTS_OFFSET, FrameStore.segment_words, self.segment_words, segments)
        place(CASCADE_ADDRESS, self.cascade_words, tables)
        place(SCAN_PLAN_ADDRESS, self.plan_words, tables + self.cascade_words)
        place_both_ends(PROGRAM_ADDRESS, FrameStore.program_words, self.program_words, self.words - self.program_words)
        return starts

    def address_of(self, word: int) -> int:
        """An address of the map that reaches this word of the memory."""
        starts = sorted(self.window_starts.items())
        return next(window * WINDOW + word - start for window, start in starts if 0 <= word - start < WINDOW)

    @property
    def spare_words(self) -> int:
        return min(self.work_words, WORKSPACE_OFFSET)

    def holds_frame(self, width: int, height: int) -> bool:
        return fits(width, height) and row_words(width) * height <= self.frame_words

    def require_frame(self, width: int, height: int) -> None:
        _require_picture(width, height, self.frame_words)

    def require_spare(self, width: int, height: int) -> None:
        _require_picture(width, height, self.spare_words)

    def require_colour(self, width: int, height: int, workspace_words: int) -> None:
        _require_picture(width, height, WORKSPACE_OFFSET)
        require_room(f"a colour picture of {width}x{height}", width * height, self.colour_words)
        require_room("the grid of probes", workspace_words, self.workspace_words)

    def require_maps(self, map_words: int, segment_words: int) -> None:
        require_room("the detector's maps", map_words, self.map_words - SETTINGS_WORDS)
        require_room("the maps between the detector's layers", segment_words, self.segment_words)

    def require_programs(self, end_address: int) -> None:
        """For programs that lie from the first entry up to `end_address`."""
        require_room("the networks' programs", end_address - PROGRAM_ADDRESS, self.program_words - HOST_WORDS)


def require_room(what: str, words: int, room: int) -> None:
    if words > room:
        raise FfpError(f"{what} would take {2 * words:,} bytes, but the frame store has room for {max(2 * room, 0):,}")


def _require_picture(width: int, height: int, room: int) -> None:
    if not fits(width, height):
        raise FfpError(f"a picture of {width}x{height} does not fit the frame store")
    require_room(f"a picture of {width}x{height}", row_words(width) * height, room)
