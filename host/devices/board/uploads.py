"""What a board already holds, known by its tags, and the requests that send it the rest."""

from collections.abc import Mapping
from typing import Any

from ffp import frame_store, wire
from ffp.engine import Loadable
from ffp.frame_memory import require_room
from ffp.gateware import TAG_BYTES, tag_of
from ffp.wire import Request
from host.devices.board.link import Connection
from host.devices.board.placement import (
    BLOCK_ENTRIES,
    BLOCKS,
    BlockChooser,
    PackedPrograms,
    SharedTable,
    block_tags,
    moved,
)

_BLOCK_NAMES = tuple(f"block {block}" for block in range(BLOCKS))
_TAGGED = ("cascade", "plan", "network", *_BLOCK_NAMES)  # in the order of their tags in the SDRAM


class Uploads:
    """An upload is noted before it is made, so after any failure a new connection must start a new one of these."""

    def __init__(self, connection: Connection) -> None:
        self._info, self._blocks, self._table = connection.info, BlockChooser(), SharedTable()
        self._packed = PackedPrograms(self._info.store) if self._info.store.on_chip else None
        self._tags = {
            name: int.from_bytes(connection.tags[number * TAG_BYTES :][:TAG_BYTES], "little")
            for number, name in enumerate(_TAGGED)
        }
        if not connection.table_written:
            self._tags["network"] = self._info.rom_tag

    def scan(self, cascade: bytes, plan: bytes) -> list[Request]:
        """Raises FfpError if the board has no room for them."""
        require_room("the cascade", len(cascade) // 2, self._info.store.cascade_words)
        require_room("the scan's plan", len(plan) // 2, self._info.store.plan_words)
        return [
            *self._to_memory({"cascade": tag_of(cascade)}, frame_store.CASCADE_ADDRESS, cascade),
            *self._to_memory({"plan": tag_of(plan)}, frame_store.SCAN_PLAN_ADDRESS, plan),
        ]

    def place(self, *programs: Loadable) -> list[Any]:
        """The programs, each at an entry where the board can hold it beside the others. Raises FfpError if it cannot.

        Nothing is noted as sent until they are given to `programs`, which must come before the next `place`.
        """
        if not programs[0].sizes.streams:
            entries = self._table.entries(programs)
        elif self._packed:
            entries = self._packed.entries(programs)
        else:
            entries = self._blocks.entries(programs, [self._tags[name] for name in _BLOCK_NAMES])
        return list(map(moved, programs, entries))

    def programs(self, *placed: Loadable) -> list[Request]:
        if not placed[0].sizes.streams:
            tags = {"network": tag_of(self._table.image)}
            if self._holds(tags):
                return []
            return self._tagged(tags, wire.write_table(self._info.core("network"), self._table.image))
        requests = []
        if self._packed:
            for program in sorted(placed, key=lambda each: each.entry):
                name, *later = _BLOCK_NAMES[self._packed.number_at(program.entry) :]
                tags = {name: tag_of(program.entry.to_bytes(4, "little") + program.image)}
                if not self._holds(tags):
                    requests += self._to_memory(dict.fromkeys(later, 0) | tags, program.address, program.image)
            return requests
        for program in placed:
            tags = dict(zip(_BLOCK_NAMES[program.entry // BLOCK_ENTRIES :], block_tags(program), strict=False))
            requests += self._to_memory(tags, program.address, program.image)
        return requests

    def skin(self, table: bytes) -> list[Request]:
        """Once any table has been written, the next host believes the network's tag, which may be an old one."""
        return _write_tag("network", self._tags["network"]) + wire.write_table(self._info.core("skin"), table)

    def _holds(self, tags: Mapping[str, int]) -> bool:
        return tags.items() <= self._tags.items()

    def _to_memory(self, tags: Mapping[str, int], address: int, content: bytes) -> list[Request]:
        return [] if self._holds(tags) else self._tagged(tags, wire.write_memory(address, content))

    def _tagged(self, tags: Mapping[str, int], writes: list[Request]) -> list[Request]:
        """The tags are cleared first and set last, so that an upload that was cut short is never trusted."""
        self._tags |= tags
        cleared = [request for name in tags for request in _write_tag(name, 0)]
        return [*cleared, *writes, *(request for name, tag in tags.items() for request in _write_tag(name, tag))]


def _write_tag(name: str, tag: int) -> list[Request]:
    address = wire.TAGS_ADDRESS + _TAGGED.index(name) * TAG_BYTES // 2
    return wire.write_memory(address, tag.to_bytes(TAG_BYTES, "little"))
