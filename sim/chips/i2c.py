"""An I2C master that drives the bus at the limits of the specification (NXP UM10204), and holds a target to them.

Each transfer is a generator, so that any simulator can run it. It yields `Levels`. The simulator puts those on the bus,
lets their time pass, and sends back whether the target then pulls SDA low.
"""

import random
from collections.abc import Generator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeVar

SPIKE_NS = 50  # the longest that a target must ignore
FALL_NS = 300  # the slowest fall of SCL. SDA may change as it begins, and a target must keep its own bit until it ends
_BETWEEN_SPIKES_NS = 600


class Levels(NamedTuple):
    """What the master does for a time. 1 lets a line go, so SDA is `sda` unless the target pulls it."""

    scl: int
    sda: int
    nanoseconds: int


Result = TypeVar("Result")
Transfer = Generator[Levels, bool, Result]


@dataclass(frozen=True, kw_only=True)
class Timing:
    """In nanoseconds. The first six are the least that a master must allow."""

    period: int
    low: int
    high: int  # also the hold time of a START, and the set-up time of a STOP
    start_setup: int
    data_setup: int
    bus_free: int
    rise: int  # the slowest
    data_valid: int  # the latest, after SCL falls, that a target's bit may have risen


STANDARD = Timing(
    period=10_000, low=4700, high=4000, start_setup=4700, data_setup=250, bus_free=4700, rise=1000, data_valid=3450
)
FAST = Timing(period=2500, low=1300, high=600, start_setup=600, data_setup=100, bus_free=1300, rise=300, data_valid=900)


class I2cError(Exception):
    """The target broke a rule of the bus."""


class NoAcknowledge(OSError):
    """No target acknowledged a byte."""


class I2cMaster:
    """With a `seed`, each bit takes its own choice of the extremes, and `spikes` is the chance of one at each level."""

    def __init__(self, timing: Timing = FAST, *, seed: int | None = None, spikes: float = 0.0) -> None:
        self.timing, self.spikes = timing, spikes
        self._random, self._varies = random.Random(seed or 0), seed is not None
        self._sda, self._in_transfer, self._since_spike = 1, False, 0
        self._pulled = False

    def write(self, address: int, content: bytes, *, stop: bool = True) -> Transfer[None]:
        yield from self.start()
        for byte in bytes([address << 1]) + content:
            yield from self._expect_acknowledge(byte)
        if stop:
            yield from self.stop()

    def read(self, address: int, count: int, *, pause_ns: int = 0, stop: bool = True) -> Transfer[bytes]:
        """SCL stays low for `pause_ns` more before each byte."""
        yield from self.start()
        yield from self._expect_acknowledge(address << 1 | 1)
        content = bytearray()
        for left in reversed(range(count)):
            content.append((yield from self.read_byte(acknowledge=left > 0, pause_ns=pause_ns)))
        if stop:
            yield from self.stop()
        return bytes(content)

    def read_register(self, address: int, register: int, count: int, *, repeated_start: bool = True) -> Transfer[bytes]:
        yield from self.write(address, bytes([register]), stop=not repeated_start)
        return (yield from self.read(address, count))

    def start(self) -> Transfer[None]:
        if self._in_transfer:
            yield from self.bit(1, least_high=self.timing.start_setup)
        if self._pulled:
            raise I2cError("the target holds SDA low, so there can be no START")
        self._sda, self._in_transfer = 0, True
        yield from self._hold(1, 0, self.timing.high)

    def stop(self) -> Transfer[None]:
        yield from self.bit(0)
        self._sda, self._in_transfer = 1, False
        if (yield from self._hold(1, 1, self.timing.bus_free)):
            raise I2cError("the target holds SDA low, so there can be no STOP")

    def write_byte(self, byte: int) -> Transfer[bool]:
        """Whether it was acknowledged."""
        for place in reversed(range(8)):
            yield from self._own_bit(byte >> place & 1)
        return not (yield from self.bit(1))

    def read_byte(self, *, acknowledge: bool, pause_ns: int = 0) -> Transfer[int]:
        byte = 0
        for place in range(8):
            byte = byte << 1 | (yield from self.bit(1, pause_ns=0 if place else pause_ns))
        yield from self._own_bit(int(not acknowledge))
        return byte

    def bit(self, level: int, *, least_high: int | None = None, pause_ns: int = 0) -> Transfer[int]:
        """From one fall of SCL to the next, and gives what SDA was while SCL was high."""
        timing, least_high = self.timing, least_high or self.timing.high
        high = self._extreme(max(timing.period - timing.low, least_high), least_high)
        fall = self._extreme(0, FALL_NS)  # when the target sees it
        rise = fall + max(timing.period - high - fall, timing.low) + pause_ns
        change = self._extreme(FALL_NS, 0, rise - timing.data_setup)
        held_until, valid_from = fall + FALL_NS - 1, fall + timing.data_valid - timing.rise

        for begin, end in pairwise(sorted({0, fall, change, held_until, valid_from, rise, rise + high})):
            scl, sda = int(not fall <= begin < rise), level if begin >= change else self._sda
            pulled = yield from self._hold(scl, sda, end - begin)
            if pulled != self._pulled and not held_until < end <= valid_from:
                late = f"more than {valid_from - fall} ns after SCL fell"
                raise I2cError(f"the target changed SDA {late if end > valid_from else 'before its hold time ended'}")
            self._pulled = pulled
        self._sda = level
        return int(level and not self._pulled)

    def vanish(self, nanoseconds: int, *, scl: int = 1) -> Transfer[bool]:
        """Gives up whatever it was doing, and stays so. Whether the target then still pulls SDA."""
        self._pulled = yield Levels(scl, 1, nanoseconds)
        self._sda, self._in_transfer = 1, not scl
        return self._pulled

    def clear_bus(self) -> Transfer[None]:
        """After `vanish`, the specification's remedy: up to nine clocks, until the target lets SDA go, and a STOP."""
        for _ in range(9):
            if self._pulled:
                yield from self.bit(1, least_high=self.timing.start_setup)
        yield from self.start()
        yield from self.stop()

    def _expect_acknowledge(self, byte: int) -> Transfer[None]:
        if not (yield from self.write_byte(byte)):
            yield from self.stop()
            raise NoAcknowledge(f"the byte {byte:#04x} was not acknowledged")

    def _own_bit(self, level: int) -> Transfer[None]:
        yield from self.bit(level)
        if self._pulled:
            raise I2cError("the target pulls SDA during a bit of the master's")

    def _extreme(self, usual: int, *others: int) -> int:
        return self._random.choice((usual, *others)) if self._varies else usual

    def _hold(self, scl: int, sda: int, nanoseconds: int) -> Transfer[bool]:
        room = nanoseconds - SPIKE_NS
        if room > 0 and self._since_spike >= _BETWEEN_SPIKES_NS and self._random.random() < self.spikes:
            # A spike does most harm just after an edge, where it restarts a filter, and just before one.
            before = self._random.choice((self._random.randrange(min(room, 2 * SPIKE_NS)), room - 1))
            on_scl = self._random.getrandbits(1)
            yield Levels(scl, sda, before)
            yield Levels(scl ^ on_scl, sda ^ 1 - on_scl, SPIKE_NS)
            self._since_spike, nanoseconds = 0, room - before
        self._since_spike += nanoseconds
        return (yield Levels(scl, sda, nanoseconds))


def cut_short(transfer: Transfer[object], levels: int) -> Transfer[bool]:
    """Only the first `levels` of a transfer. Whether any were left out."""
    try:
        step = next(transfer)
        for _ in range(levels):
            step = transfer.send((yield step))
    except StopIteration:
        return False
    transfer.close()
    return True
