"""Pictures from the camera, fetched on request in the time that results leave free on the link."""

import threading
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ffp import frame_store, ov7670, wire
from ffp.camera import CameraSizes
from ffp.wire import Request
from host.devices.board.session import Answer
from host.sighting import Sighting

_LINE_SHARE = 0.5
_MOST_READS = 24  # in a round, so that two rounds can be in flight


class Previews:
    """While `wanted` is set, a frame's slot is kept from the camera, which gets `spare` in its place."""

    def __init__(self, sizes: CameraSizes, baud: int | None, wanted: threading.Event, spare: int) -> None:
        self._sizes, self._wanted, self._spare = sizes, wanted, spare
        self._reads_per_round = sizes.words  # a virtual board has no line to share, and each of its frames is slow
        if baud:
            fitting = _LINE_SHARE * ov7670.FRAME_SECONDS * baud / 10 / wire.MAX_REPLY_PAYLOAD
            self._reads_per_round = min(max(int(fitting), 1), _MOST_READS)
        self._unasked: list[Request] = []
        self._content: bytearray | None = None  # None while no frame is kept
        self._sighting: Sighting | None = None

    def release(self, slot: int) -> int:
        """The slot that the camera may fill, now that the frame in `slot` is done with."""
        if self._wanted.is_set() and self._content is None:
            self._unasked = wire.read_memory(frame_store.slot_address(slot), self._sizes.words)
            self._content, self._spare, slot = bytearray(), slot, self._spare
        return slot

    def next_reads(self) -> list[Request]:
        reads, self._unasked = self._unasked[: self._reads_per_round], self._unasked[self._reads_per_round :]
        return reads

    def receive(self, answers: Iterable[Answer]) -> None:
        if self._content is not None:
            self._content += b"".join(answer.payload for answer in answers)

    def added_to(self, sighting: Sighting) -> Sighting:
        """Must see the sighting of each frame that was released. The first after a picture is complete carries it."""
        if self._content is None:
            return sighting
        self._sighting = self._sighting or sighting
        if len(self._content) < 2 * self._sizes.words:
            return replace(sighting, fetched=len(self._content) / (2 * self._sizes.words))
        preview = replace(self._sighting, pixels=np.frombuffer(self._content, np.uint8).reshape(self._sizes.height, -1))
        self._content = self._sighting = None
        self._wanted.clear()
        return replace(sighting, preview=preview, fetched=1.0)
