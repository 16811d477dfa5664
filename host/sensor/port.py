"""Reads a sensor's lines from a serial port. Nothing is ever written to it."""

import time
import warnings
from collections.abc import Iterator

from ffp.errors import FfpError
from ffp.sensor.line import parse_line
from ffp.sensor.report import Status
from ffp.wire import START_BAUD
from host.devices.board.transport import Transport
from host.sensor.reading import SILENT, UNPLUGGED, Reading, reading_of

FIRST_LINE_SECONDS = 5.0  # enough for a host that has just left to lose the board, and for the sensor to start again
SILENCE_SECONDS = 2.0  # a sensor that is not in standby says something more often than this
OLDEST_SECONDS = 0.5  # a line that has waited longer for a slow reader is dropped
_POLL_SECONDS = 0.1
_BACKLOG_BYTES = 256  # a longer read was of bytes that had piled up, and more of those may follow
_LONGEST_LINE = 4096  # far more than eight faces take


class PortListener:
    """Iterating gives a reading for each whole line, and the host's own status whenever none has come for a while.

    A damaged line is dropped with a warning. The first line gets no warning, since listening may have begun in its
    middle. It is an error if no sensor is ever heard. A reader that falls behind skips to the next line that comes.
    """

    def __init__(self, transport: Transport, name: str) -> None:
        self._transport, self._name = transport, name
        self._rest, self._joining = b"", True
        self._received = 0  # bytes
        self._status: str | None = None  # the latest that the reader was given
        self._read_at = time.monotonic()

    def __iter__(self) -> Iterator[Reading]:
        while True:
            for reading in self._next_readings():
                self._status = reading["status"]
                yield reading
                if self._is_behind():
                    break

    def close(self) -> None:
        self._transport.close()

    def _is_behind(self) -> bool:
        return time.monotonic() - self._read_at > OLDEST_SECONDS

    def _read(self) -> bytes:
        if self._is_behind():
            while len(self._transport.read(0)) > _BACKLOG_BYTES:
                pass
            self._rest, self._joining = b"", True
        content = self._transport.read(_POLL_SECONDS)
        self._read_at = time.monotonic()
        return content

    def _next_readings(self) -> list[Reading]:
        deadline = time.monotonic() + (SILENCE_SECONDS if self._status else FIRST_LINE_SECONDS)
        unplugged = False
        while time.monotonic() < deadline or (self._status == Status.STANDBY.word and not unplugged):
            try:
                content = self._read()
            except FfpError:
                if not self._status:
                    raise
                self._rest, self._joining, unplugged = b"", True, True
                if self._status != UNPLUGGED:
                    break  # said at once, so that nobody goes on acting on the last faces
                time.sleep(_POLL_SECONDS)
                continue
            unplugged = False
            if readings := self._parse(content):
                return readings
        if not self._status:
            raise FfpError(self._nothing_heard())
        return [Reading(frame=None, latency_ms=None, status=UNPLUGGED if unplugged else SILENT, faces=[])]

    def _parse(self, content: bytes) -> list[Reading]:
        *lines, rest = (self._rest + content).split(b"\n")
        self._rest, self._received, readings = rest[-_LONGEST_LINE:], self._received + len(content), []
        for line in lines:
            try:
                readings.append(reading_of(parse_line(line)))
            except FfpError:
                if not self._joining and (self._status or readings):
                    warnings.warn(f"{self._name}: damaged lines are being dropped: check the cable", stacklevel=1)
            self._joining = False
        return readings

    def _nothing_heard(self) -> str:
        if self._received:
            return (
                f"{self._received:,} bytes came from {self._name} in {FIRST_LINE_SECONDS:g} s, but no sensor's line: "
                f"is it the right port, and does its adapter run at {START_BAUD:,} baud?"
            )
        return (
            f"nothing came from {self._name} in {FIRST_LINE_SECONDS:g} s: the board must hold a build made with "
            "--sensor, and not be in standby. For other builds use `ffp live --camera`"
        )
