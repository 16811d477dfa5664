"""What a board already holds, known by its tags, and the requests that send it the rest."""

from collections.abc import Callable

from ffp import frame_store, wire
from ffp.gateware import TAG_BYTES, tag_of
from ffp.wire import Request
from host.devices.board.link import Connection

_TAGGED = ("cascade", "plan", "network")  # in the order of their tags in the SDRAM


class Uploads:
    """An upload is noted before it is made, so after any failure a new connection must start a new one of these."""

    def __init__(self, connection: Connection) -> None:
        self._info = connection.info
        self._tags = {
            name: int.from_bytes(connection.tags[number * TAG_BYTES :][:TAG_BYTES], "little")
            for number, name in enumerate(_TAGGED)
        }
        if not connection.table_written:
            self._tags["network"] = self._info.rom_tag

    def scan(self, cascade: bytes, plan: bytes) -> list[Request]:
        return [
            *self._upload("cascade", cascade, wire.write_memory, frame_store.CASCADE_ADDRESS),
            *self._upload("plan", plan, wire.write_memory, frame_store.SCAN_PLAN_ADDRESS),
        ]

    def network(self, table: bytes) -> list[Request]:
        return self._upload("network", table, wire.write_table, self._info.core("network"))

    def skin(self, table: bytes) -> list[Request]:
        """Once any table has been written, the next host believes the network's tag, which may be an old one."""
        return _write_tag("network", self._tags["network"]) + wire.write_table(self._info.core("skin"), table)

    def _upload(
        self, name: str, content: bytes, write: Callable[[int, bytes], list[Request]], at: int
    ) -> list[Request]:
        """The tag is cleared first and set last, so that an upload that was cut short is never trusted."""
        if self._tags[name] == (tag := tag_of(content)):
            return []
        self._tags[name] = tag
        return [*_write_tag(name, 0), *write(at, content), *_write_tag(name, tag)]


def _write_tag(name: str, tag: int) -> list[Request]:
    address = wire.TAGS_ADDRESS + _TAGGED.index(name) * TAG_BYTES // 2
    return wire.write_memory(address, tag.to_bytes(TAG_BYTES, "little"))
