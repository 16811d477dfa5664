"""Which frames lie in a board's frame store, and the requests that put one there."""

from collections import deque
from weakref import WeakKeyDictionary

from ffp import frame_store, wire
from ffp.wire import Request
from host.devices.device import Frame


class FrameSlots:
    """The slots are filled in turn. Like `Uploads`, it is good for one connection."""

    def __init__(self, slots: int) -> None:
        self._count = slots
        self._slots: WeakKeyDictionary[Frame, int] = WeakKeyDictionary()
        self._unsent: WeakKeyDictionary[Frame, deque[Request]] = WeakKeyDictionary()
        self._next_slot = 0

    def slot_of(self, frame: Frame) -> int:
        """Where it lies, or would if it were stored next."""
        return self._slots.get(frame, self._next_slot)

    def store(self, frame: Frame) -> list[Request]:
        if frame in self._slots:
            return list(self._unsent.pop(frame, ()))
        slot, self._next_slot = self._next_slot, (self._next_slot + 1) % self._count
        for evicted in [held for held, at in self._slots.items() if at == slot]:
            del self._slots[evicted]
            self._unsent.pop(evicted, None)
        self._slots[frame] = slot
        return wire.write_memory(frame_store.slot_address(slot), frame_store.grey_plane(frame.grey))

    def expect(self, frame: Frame) -> None:
        self._unsent[frame] = deque(self.store(frame))

    @property
    def unsent(self) -> deque[Request] | None:
        """What is left of the first expected frame. The link takes from it."""
        return next(filter(None, self._unsent.values()), None)
