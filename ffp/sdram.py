"""An SDR SDRAM's geometry and timings, as its data sheet gives them."""

import math
from dataclasses import dataclass, fields
from enum import IntEnum
from fractions import Fraction

from ffp.errors import FfpError, require_power_of_two, require_range

LEAST_BYTES = 4 << 20
POWER_UP_REFRESHES = 8
MODE_CLOCKS = 2  # tMRD
ALL_BANKS = 10  # the address pin that makes a precharge close every bank


class Command(IntEnum):
    """The levels of WE#, CAS# and RAS#, from bit 0 up."""

    LOAD_MODE = 0
    REFRESH = 1
    PRECHARGE = 2
    ACTIVATE = 3
    WRITE = 4
    READ = 5
    BURST_STOP = 6
    NOP = 7


@dataclass(frozen=True, kw_only=True)
class SdramClocks:
    """Timings in whole clocks. `refi` is the most allowed; each of the others is the least."""

    rcd: int
    rp: int
    rc: int
    rfc: int
    ras: int
    rrd: int
    wr: int
    refi: int
    power_up: int


@dataclass(frozen=True, kw_only=True)
class SdramSpec:
    """By default the DE0-Nano's IS42S16160G-7. Times are in nanoseconds."""

    data_bits: int = 16
    banks: int = 4
    rows: int = 8192
    columns: int = 512
    cas_latency: int = 3
    t_rcd: float = 20
    t_rp: float = 20
    t_rc: float = 70
    t_rfc: float = 70
    t_ras: float = 45
    t_rrd: float = 15
    t_wr: float = 20
    t_refi: float = 7800
    t_power_up: float = 200_000

    def __post_init__(self) -> None:
        require_range("SDRAM banks", self.banks, 2, 4)
        require_range("SDRAM rows", self.rows, 2 << ALL_BANKS, 1 << 14)
        require_range("SDRAM columns", self.columns, 256, 1 << ALL_BANKS)
        require_range("SDRAM cas_latency", self.cas_latency, 2, 3)
        require_power_of_two("SDRAM data_bits", self.data_bits, 16, 32)
        if self.words.bit_count() != 1 or 2 * self.words < LEAST_BYTES:
            raise FfpError(f"the SDRAM must hold a power of two of bytes, 4 MB or more, not {2 * self.words:,}")
        for name, time in self._times().items():
            if not 0 < time < math.inf:
                raise FfpError(f"the SDRAM's t_{name} must be a positive number of nanoseconds, not {time!r}")

    def _times(self) -> dict[str, float]:
        return {field.name: getattr(self, f"t_{field.name}") for field in fields(SdramClocks)}

    @property
    def words(self) -> int:
        """Of 16 bits, which is how the frame store counts. A 32-bit chip has two in each column."""
        return self.banks * self.rows * self.columns << self.half_bits

    @property
    def half_bits(self) -> int:
        """Of an address, below the column: they choose a half of the data pins."""
        return self.data_bits // 32

    @property
    def bank_bits(self) -> int:
        return self.banks.bit_length() - 1

    @property
    def row_bits(self) -> int:
        return self.rows.bit_length() - 1

    @property
    def column_bits(self) -> int:
        return self.columns.bit_length() - 1

    @property
    def mode(self) -> int:
        """The mode register: bursts of one word, so that every clock can take a new address."""
        return self.cas_latency << 4

    def clocks(self, clock_hz: int) -> SdramClocks:
        exact = {name: Fraction(time) * clock_hz / 10**9 for name, time in self._times().items()}
        return SdramClocks(**{name: (math.floor if name == "refi" else math.ceil)(exact[name]) for name in exact})
