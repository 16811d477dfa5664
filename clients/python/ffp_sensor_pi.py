"""Reads faces and their expressions from an ffp-vision sensor, on a Raspberry Pi or any other Linux computer."""

from ffp_sensor import ADDRESS, FaceSensor
from smbus2 import SMBus, i2c_msg


class PiFaceSensor(FaceSensor):
    """On /dev/i2c-`bus`, or on the device that `bus` names. Close it, or use it in a `with` block."""

    def __init__(self, bus: "int | str" = 1, address: int = ADDRESS) -> None:
        i2c = SMBus(bus)
        try:
            super().__init__(i2c, address)
        except OSError:
            i2c.close()
            raise

    def close(self) -> None:
        self.i2c.close()

    def __enter__(self) -> "PiFaceSensor":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _transfer(self, written: bytes, count: int) -> bytes:
        write, read = i2c_msg.write(self.address, written), i2c_msg.read(self.address, count)
        self.i2c.i2c_rdwr(*((write, read) if count else (write,)))
        return bytes(read)
