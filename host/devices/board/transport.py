"""The byte stream to a board."""

import contextlib
from collections.abc import Iterator
from typing import Protocol

import serial
from serial.tools import list_ports

from ffp.errors import FfpError
from ffp.wire import START_BAUD

_POLL_SECONDS = 0.05
_WRITE_SECONDS = 5  # far longer than the most that the driver has in flight takes
_RECEIVE_BYTES = 1 << 16


class Transport(Protocol):
    @property
    def baud(self) -> int | None:
        """None where there is no UART. Setting a rate that the adapter lacks raises UnsupportedBaud."""

    @baud.setter
    def baud(self, baud: int) -> None: ...

    def write(self, content: bytes) -> None: ...

    def read(self, timeout: float) -> bytes:
        """Whatever has come, as soon as anything has; nothing after `timeout` seconds of silence."""

    def close(self) -> None: ...


class UnsupportedBaud(FfpError):
    pass


def _ports() -> str:
    found = [f"{port.device} ({port.description})" for port in sorted(list_ports.comports())]
    return f"the serial ports here: {', '.join(found)}" if found else "no serial port was found here"


class SerialTransport:
    """A serial port. After an error, such as an unplugged adapter, the next use opens it again."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._port = serial.Serial(
            None, START_BAUD, timeout=_POLL_SECONDS, write_timeout=_WRITE_SECONDS, exclusive=True
        )
        self._port.port = name
        self._open()

    def _open(self) -> None:
        try:
            self._port.open()
        except (OSError, ValueError) as error:
            raise FfpError(f"cannot open the serial port {self.name} ({error}); {_ports()}") from None
        # An FTDI adapter otherwise holds each reply for 16 ms. Only Linux, and only some drivers, have the setting.
        with contextlib.suppress(AttributeError, NotImplementedError, ValueError):
            self._port.set_low_latency_mode(True)
        # On Windows pyserial asks for 4,096 bytes, which a long result fills in 14 ms. Only there is it a setting.
        with contextlib.suppress(AttributeError):
            self._port.set_buffer_size(rx_size=_RECEIVE_BYTES)

    @contextlib.contextmanager
    def _using(self) -> Iterator[serial.Serial]:
        if not self._port.is_open:
            self._open()
        try:
            yield self._port
        except OSError as error:
            self._port.close()
            raise FfpError(f"the serial port {self.name} failed ({error}): is the adapter plugged in?") from None

    @property
    def baud(self) -> int | None:
        return self._port.baudrate

    @baud.setter
    def baud(self, baud: int) -> None:
        before = self._port.baudrate
        with self._using() as port:
            try:
                port.baudrate = baud
            except Exception:  # each system has its own class for this
                port.baudrate = before
                raise UnsupportedBaud(f"the adapter at {self.name} cannot run at {baud:,} baud") from None

    def write(self, content: bytes) -> None:
        with self._using() as port:
            port.write(content)

    def read(self, timeout: float) -> bytes:
        # Changing the port's own time-out would reprogram the adapter, and some then drop bytes.
        with self._using() as port:
            for _ in range(max(1, round(timeout / _POLL_SECONDS))):
                if content := port.read(1):
                    return content + port.read(port.in_waiting)
        return b""

    def close(self) -> None:
        self._port.close()
