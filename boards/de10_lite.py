"""Terasic DE10-Lite, with a 3.3 V serial adapter, I2C and any camera on its 40-pin header, JP1."""

from boards import sdrams
from boards.board import Board

BOARD = Board(
    name="de10-lite",
    platform="amaranth_boards.de10_lite.DE10LitePlatform",
    sdram=sdrams.IS42S16320,
    sdram_phase_ns=-3,  # as in Intel's own designs for its DE boards
    sensor_model="tiny",  # its image is in block RAM, which cannot hold the default model beside the detector
    monitor="vga",
    # The header's pins go by their balls, since the platform's numbers skip the power pins.
    pins={
        "sdram_cke": "N22",  # the platform leaves it out
        "i2c_scl": "AB11",  # pins 21 to 23
        "i2c_sda": "W11",
        "face": "AB10",
    },
    camera_pins={
        "pclk": "V9",  # pin 3
        "vsync": "V8",  # pins 5 to 8
        "href": "W8",
        "sioc": "V7",
        "siod": "W7",
        "xclk": "V5",  # pin 10, beside the ground
        "data": "W5 AA15 AA14 W13 W12 AB13 AB12 Y11",  # pins 13 to 20
    },
)
