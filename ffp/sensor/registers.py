"""The sensor's I2C registers. The gateware and the clients' constants are both made from this map."""

from dataclasses import dataclass, fields
from enum import IntEnum

from ffp.errors import require_range

ADDRESS = 0x62  # the Person Sensor's
ADDRESS_RANGE = (0x08, 0x77)  # I2C reserves the others

NAME_BYTES = 16  # of a name, with the zeros that end it
MAX_CLASSES = 32
PRODUCT = "ffp-vision 1"  # the number is this map's version


class Register(IntEnum):
    """Reading any other register gives the Person Sensor's packet, and writing one does nothing."""

    # The Person Sensor's, which can only be written.
    MODE = 0x01
    SINGLE_SHOT = 0x03
    LED = 0x07

    REPORT = 0x80  # the newest report, and then its checksum
    MORE = 0x81  # goes on from where the last read stopped, in the same report
    PRODUCT = 0x82

    # These can be read and written.
    MIRROR = 0x90
    FLIP = 0x91
    TURNS = 0x92
    LEAST_CONFIDENCE = 0x93

    NAME = 0xC0  # plus the number of an expression


# The register of each setting, and its highest value. A write of a higher one is ignored.
SETTINGS = {
    "continuous": (Register.MODE, 1),
    "led": (Register.LED, 1),
    "mirror": (Register.MIRROR, 1),
    "flip": (Register.FLIP, 1),
    "turns": (Register.TURNS, 3),
    "least_confidence": (Register.LEAST_CONFIDENCE, 100),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    continuous: int = 1  # 0 is standby
    led: int = 1  # whether an LED shows that a face is in view
    mirror: int = 0
    flip: int = 0
    turns: int = 0  # clockwise quarter turns
    least_confidence: int = 0  # in percent; 0 leaves it to the detector

    def __post_init__(self) -> None:
        for field in fields(self):
            require_range(f"the setting {field.name}", getattr(self, field.name), 0, SETTINGS[field.name][1])
