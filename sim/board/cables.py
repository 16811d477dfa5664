"""What may stand between a host and a virtual board: a noisy cable, a slow adapter, a pseudo-terminal."""

import contextlib
import math
import os
import random
import re
import select
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from ffp.wire import ATTENTION, DELIMITER, START_BAUD
from sim.board.virtual_board import VirtualBoard

_STEP_CLOCKS = 5000


class Cable:
    """Passes everything on, and counts the bytes `written`."""

    def __init__(self, inner: Any) -> None:
        self.inner, self.written = inner, 0

    @property
    def baud(self) -> int | None:
        return self.inner.baud

    @baud.setter
    def baud(self, baud: int) -> None:
        self.inner.baud = baud

    def write(self, content: bytes) -> None:
        self.written += len(content)
        self.inner.write(self.spoil(content))

    def read(self, timeout: float) -> bytes:
        while content := self.inner.read(timeout):
            if content := self.spoil(content):
                break
        return content

    def close(self) -> None:
        self.inner.close()

    def spoil(self, content: bytes) -> bytes:
        return content


class StoppingCable(Cable):
    """Stops the board `after` this many clocks from the next write. The replies meanwhile are lost."""

    after: int | None = None

    def write(self, content: bytes) -> None:
        super().write(content)
        if self.after is not None:
            self.inner.wait(self.after)
            self.inner.write(ATTENTION)
            self.after = None


class NoisyCable(Cable):
    """Drops, flips and inserts bytes, singly and in bursts, and loses whole packets, at `rate` faults a byte."""

    def __init__(self, inner: Any, rate: float, seed: int = 0) -> None:
        super().__init__(inner)
        self.rate, self.faults, self._random = rate, 0, random.Random(seed)

    def spoil(self, content: bytes) -> bytes:
        rng, spoilt = self._random, bytearray(content)
        at = 0
        while self.rate and (at := at + int(rng.expovariate(self.rate))) < len(spoilt):
            self.faults += 1
            length = rng.choice([1, 1, 1, 2, 12])
            match rng.randrange(5):
                case 0:
                    del spoilt[at : at + length]
                case 1:
                    spoilt[at] ^= 1 << rng.randrange(8)
                case 2:
                    spoilt[at:at] = rng.choice([rng.randbytes(length), bytes(length)])
                case 3:
                    spoilt[at : at + length] = rng.randbytes(length)
                case _:
                    del spoilt[spoilt.rfind(DELIMITER, 0, at) + 1 : spoilt.find(DELIMITER, at) + 1]
            at += length
        return bytes(spoilt)


class LimitedAdapter(Cable):
    """Garbles everything above `highest_baud`."""

    def __init__(self, inner: Any, highest_baud: int) -> None:
        super().__init__(inner)
        self.highest_baud = highest_baud

    def spoil(self, content: bytes) -> bytes:
        return content if self.inner.baud <= self.highest_baud else bytes(byte | 0x80 for byte in content)


class SlowAdapter(Cable):
    """Holds each reply for `seconds` of the board's time. The board runs on for what `host_clock` counts meanwhile."""

    def __init__(self, inner: VirtualBoard, seconds: float, host_clock: Callable[[], float] = float) -> None:
        super().__init__(inner)
        self._delay = round(seconds * inner.spec.clock_hz)
        self._held: deque[tuple[int, bytes]] = deque()
        self._arriving, self._host_clock, self._returned = b"", host_clock, host_clock()

    def caught_up(self) -> int:
        """The board's clocks, once it has had the time that the host spent since the last call."""
        end = self.inner.clocks + round((self._host_clock() - self._returned) * self.inner.spec.clock_hz)
        while self.inner.clocks < end:
            self._step(end - self.inner.clocks)
        self._returned = self._host_clock()
        return self.inner.clocks

    def write(self, content: bytes) -> None:
        self.caught_up()
        super().write(content)

    def read(self, timeout: float) -> bytes:
        board, end = self.inner, self.caught_up() + timeout * self.inner.spec.clock_hz
        while not (due := self._held and self._held[0][0] <= board.clocks) and board.clocks < end:
            self._step(self._delay)
        self._returned = self._host_clock()
        return self._held.popleft()[1] if due else b""

    def _step(self, most: int) -> None:
        self._arriving += self.inner.wait(min(most, self._delay // 16))
        if end := self._arriving.rfind(DELIMITER) + 1:
            self._held.append((self.inner.clocks + self._delay, self._arriving[:end]))
            self._arriving = self._arriving[end:]


class TimedAdapter(Cable):
    """Gives a board that has no UART the timing of one, and of an adapter that holds each reply for `latency` seconds.

    `now` is the time: the board's clocks, the waits for the line, and whatever `host_clock` counts between calls. The
    board is clocked only while it has work and its replies can leave, so it is quick, and errs on the slow side.
    """

    def __init__(self, inner: VirtualBoard, latency: float, host_clock: Callable[[], float] = float) -> None:
        super().__init__(inner)
        self.latency, self.now = latency, 0.0
        self._baud, self._host_clock, self._returned = START_BAUD, host_clock, host_clock()
        self._board_time = self._down_free = self._up_free = 0.0
        self._requests: deque[tuple[float, bytes]] = deque()  # each with the time at which it has arrived
        self._replies: deque[tuple[float, bytes]] = deque()
        self._idle = True

    @property
    def baud(self) -> int | None:
        return self._baud

    @baud.setter
    def baud(self, baud: int) -> None:
        self._baud = baud

    @contextlib.contextmanager
    def _called(self) -> Iterator[None]:
        self.now += self._host_clock() - self._returned
        yield
        self._returned = self._host_clock()

    def write(self, content: bytes) -> None:
        with self._called():
            self.written += len(content)
            for piece in re.findall(rb"[^\0]*\0|[^\0]+", content):
                self._down_free = max(self._down_free, self.now) + 10 * len(piece) / self._baud
                self._requests.append((self._down_free, piece))

    def read(self, timeout: float) -> bytes:
        with self._called():
            # Never beyond the next reply: the host may then send more.
            while not self._replies or self._next_event() < max(self._replies[0][0], self.now):
                if self._next_event() == math.inf:
                    self.now += timeout
                    return b""
                self._step()
            due, reply = self._replies.popleft()
            self.now = max(self.now, due)
            return reply

    def _next_event(self) -> float:
        arrival = self._requests[0][0] if self._requests else math.inf
        return max(self._board_time, self._up_free, arrival if self._idle else 0)

    def _step(self) -> None:
        board, self._board_time = self.inner, self._next_event()
        while self._requests and self._requests[0][0] <= self._board_time:
            board.write(self._requests.popleft()[1])
        start = board.clocks
        reply, self._idle = board.work(_STEP_CLOCKS)
        self._board_time += (board.clocks - start) / board.spec.clock_hz
        if reply:
            self._up_free = self._board_time + 10 * len(reply) / self._baud
            self._replies.append((self._up_free + self.latency, reply))


@contextlib.contextmanager
def pseudo_terminal(board: Any) -> Iterator[str]:
    """The name of a serial port, on POSIX, that leads to `board` whatever its baud rate."""
    ours, theirs = os.openpty()
    done = threading.Event()

    def serve() -> None:
        reply = b""
        while not done.is_set():
            if select.select([ours], [], [], 0 if reply else 0.01)[0]:
                board.write(os.read(ours, 1 << 16))
            if reply := board.read(0):
                os.write(ours, reply)

    server = threading.Thread(target=serve, daemon=True)
    server.start()
    try:
        yield os.ttyname(theirs)
    finally:
        done.set()
        server.join(10)
        os.close(ours)
        os.close(theirs)
