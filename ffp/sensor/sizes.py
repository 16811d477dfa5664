"""What is fixed when a sensor's gateware is built. All else comes from its image in the flash."""

from dataclasses import dataclass

from ffp import frame_store
from ffp.errors import FfpError, require_range
from ffp.sensor.registers import ADDRESS, ADDRESS_RANGE

FLASH_ADDRESS_BITS = 24
FEWEST_SLOTS = 2  # enough while each search ends before the next frame does


@dataclass(frozen=True, kw_only=True)
class SensorSizes:
    i2c_address: int = ADDRESS
    flash_address: int = 0  # of the image's first byte
    slots: int = 3  # for frames: one being filled, one waiting and one being searched. A monitor holds two more
    host_idle_ms: int = 2000  # a host that is silent for this long loses the board

    def __post_init__(self) -> None:
        lowest, highest = ADDRESS_RANGE
        if self.i2c_address not in range(lowest, highest + 1):
            given = f"{self.i2c_address:#04x}" if isinstance(self.i2c_address, int) else repr(self.i2c_address)
            raise FfpError(
                f"the I2C address must be from {lowest:#04x} to {highest:#04x}, with no read bit, not {given}"
            )
        require_range("flash_address", self.flash_address, 0, (1 << FLASH_ADDRESS_BITS) - 1)
        require_range("slots", self.slots, FEWEST_SLOTS, frame_store.SLOTS - 1)
        require_range("host_idle_ms", self.host_idle_ms, 1, 60_000)
