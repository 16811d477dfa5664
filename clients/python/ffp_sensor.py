"""Reads faces and their expressions from an ffp-vision sensor, in MicroPython or CircuitPython."""

import struct
from collections import namedtuple

# Written by `python -m clients.generate`. Do not edit.
ADDRESS = 0x62
REGISTER_MODE = 0x01
REGISTER_SINGLE_SHOT = 0x03
REGISTER_LED = 0x07
REGISTER_REPORT = 0x80
REGISTER_MORE = 0x81
REGISTER_PRODUCT = 0x82
REGISTER_MIRROR = 0x90
REGISTER_FLIP = 0x91
REGISTER_TURNS = 0x92
REGISTER_LEAST_CONFIDENCE = 0x93
REGISTER_NAME = 0xC0
CHECKSUM_START = 0xFFFF
CHECKSUM_POLYNOMIAL = 0x8408
MAX_FACES = 8
NAME_BYTES = 16
HIGHEST_TURNS = 3
HIGHEST_LEAST_CONFIDENCE = 100
PRODUCT = "ffp-vision 1"
STATUSES = {
    0: "ok",
    1: "starting",
    2: "standby",
    3: "host",
    4: "no-camera",
    5: "flash-blank",
    6: "flash-damaged",
    7: "memory",
    8: "engine",
    9: "bad-frame",
    10: "camera-reset",
    11: "flash-mismatch",
}
_HEADER_FORMAT = "<HBBHH"
_HEADER_FIELDS = "frame status count width height"
_FACE_FORMAT = "<HHHHHHHHBBBB"
_FACE_FIELDS = "left top right bottom left_x left_y right_x right_y confidence facing expression score"
# End of the generated part.

# Places are in pixels, and `confidence` and `score` are in percent. `expression` and `status` are names.
Face = namedtuple("Face", _FACE_FIELDS)
Report = namedtuple("Report", "frame status width height faces")
_Header = namedtuple("_Header", _HEADER_FIELDS)
_EXPRESSION = _FACE_FIELDS.split().index("expression")


def _checksum(content: bytes) -> int:
    """It is 0 for bytes that end with their own checksum."""
    remainder = CHECKSUM_START
    for byte in content:
        remainder ^= byte
        for _ in range(8):
            remainder = remainder >> 1 ^ (CHECKSUM_POLYNOMIAL if remainder & 1 else 0)
    return remainder


class FaceSensor:
    """`i2c` is a `machine.I2C` or a `busio.I2C`. Every method raises OSError if the sensor does not answer rightly."""

    def __init__(self, i2c: object, address: int = ADDRESS) -> None:
        self.i2c, self.address = i2c, address
        self._last, self._names = None, {}
        if self._read_name(REGISTER_PRODUCT) != PRODUCT.encode():
            raise OSError(f"the device at 0x{address:02x} is not an {PRODUCT}")

    def read(self) -> "Report | None":
        """The newest report, with its largest face first, or None if it is the one that was read last."""
        content = self._transfer(bytes([REGISTER_REPORT]), struct.calcsize(_HEADER_FORMAT))
        header, size = _Header(*struct.unpack(_HEADER_FORMAT, content)), struct.calcsize(_FACE_FORMAT)
        if (header.frame, header.status) == self._last:
            return None
        rest = self._transfer(bytes([REGISTER_MORE]), min(header.count, MAX_FACES) * size + 2)
        if _checksum(content + rest):
            raise OSError("the sensor's report was damaged on the bus")
        faces = []
        for number in range(header.count):
            fields = list(struct.unpack_from(_FACE_FORMAT, rest, number * size))
            fields[_EXPRESSION] = self._expression(fields[_EXPRESSION])
            faces.append(Face(*fields))
        if header.status:
            self._names = {}  # the sensor may come back with another network
        self._last = header.frame, header.status
        return Report(header.frame, STATUSES.get(header.status, "unknown"), header.width, header.height, faces)

    def set_mirror(self, on: bool) -> None:
        self._write(REGISTER_MIRROR, bool(on))

    def set_flip(self, on: bool) -> None:
        self._write(REGISTER_FLIP, bool(on))

    def set_turns(self, quarters: int) -> None:
        """Turns the picture clockwise."""
        self._write(REGISTER_TURNS, quarters, HIGHEST_TURNS)

    def set_least_confidence(self, percent: int) -> None:
        """0 leaves it to the detector."""
        self._write(REGISTER_LEAST_CONFIDENCE, percent, HIGHEST_LEAST_CONFIDENCE)

    def set_led(self, on: bool) -> None:
        self._write(REGISTER_LED, bool(on))

    def set_standby(self, on: bool) -> None:
        self._write(REGISTER_MODE, not on)

    def single_shot(self) -> None:
        """In standby, asks for one frame. It is the next report whose status is "ok"."""
        self._write(REGISTER_SINGLE_SHOT, 1)

    def _expression(self, number: int) -> str:
        if number not in self._names:
            self._names[number] = self._read_name(REGISTER_NAME + number).decode()
        return self._names[number]

    def _read_name(self, register: int) -> bytes:
        """A name has no checksum, so it must read the same twice."""
        name, again = (self._transfer(bytes([register]), NAME_BYTES).split(b"\0")[0] for _ in range(2))
        if name != again:
            raise OSError("a name from the sensor was damaged on the bus")
        return name

    def _write(self, register: int, value: int, highest: int = 1) -> None:
        if value != int(value) or not 0 <= value <= highest:
            raise ValueError(f"expected a whole number from 0 to {highest}, not {value}")
        self._transfer(bytes([register, int(value)]), 0)

    def _transfer(self, written: bytes, count: int) -> bytes:
        """Writes, and then reads `count` bytes."""
        content, locks = bytearray(count), hasattr(self.i2c, "try_lock")  # only CircuitPython's bus has a lock
        while locks and not self.i2c.try_lock():
            pass
        try:
            self.i2c.writeto(self.address, written)
            if count:
                self.i2c.readfrom_into(self.address, content)
        finally:
            if locks:
                self.i2c.unlock()
        return bytes(content)
