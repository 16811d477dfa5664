"""What every compiled program has, whether it runs on a crop or on a whole frame."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

from ffp import frame_store
from ffp.engine.formats import JOB
from ffp.engine.sizes import NetworkSizes
from ffp.engine.stream import address_of, room_from
from ffp.errors import FfpError, require_range
from ffp.scratch import ScratchSizes


@dataclass(frozen=True, kw_only=True, eq=False)
class Loadable(ABC):
    sizes: NetworkSizes
    scratch: ScratchSizes
    entry: int  # how a job names the program

    @property
    @abstractmethod
    def image(self) -> bytes:
        """What to write to the SDRAM at `address` or, for a core with a table, to that table at `entry`."""

    @property
    def address(self) -> int:
        return address_of(self.entry)

    def at(self, entry: int) -> Self:
        """The same program, to be loaded elsewhere."""
        return self if entry == self.entry else replace(self, entry=entry)

    def require_fit(self, cycles: int) -> None:
        allowed = 1 << self.sizes.watchdog_bits - 1  # the other half is for memory stalls
        if cycles > allowed:
            raise FfpError(f"the network can take {cycles:,} cycles, but this build allows {allowed:,}")
        if self.sizes.streams and len(self.image) > (room := room_from(self.entry)):
            raise FfpError(f"the program takes {len(self.image):,} bytes, but the SDRAM has room for {room:,}")

    def job_without_crop(self, slot: int, result_bytes: int) -> bytes:
        require_range("a frame's slot", slot, 0, frame_store.SLOTS - 1)
        fields = {"entry": self.entry, "last_byte": result_bytes - 1, "slot": slot}
        return JOB.to_bytes(**dict.fromkeys(JOB.widths, 0) | fields)
