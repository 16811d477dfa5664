"""Sipeed Tang Nano 20K, linked through its own USB serial port. Its headers are labelled with the FPGA's pins."""

from boards import sdrams
from boards.board import Board

BOARD = Board(
    name="tang-nano-20k",
    platform="boards.platforms.TangNano20kPlatform",
    clock_mhz=72,  # three times the camera's clock
    sdram=sdrams.GW2AR,
    sdram_phase_ns=-5.2,  # 225 degrees, as in the designs that are known to work with this SDRAM
    loader="tangnano20k",
    flash_offset=0x200000,
    monitor="dvi",
    pins={"i2c_scl": "55", "i2c_sda": "54", "face": "56"},
    camera_pins={
        "data": "27 28 29 30 31 41 42 48",
        "pclk": "77",  # a clock input
        "xclk": "71",
        "vsync": "72",
        "href": "49",
        "sioc": "73",
        "siod": "74",
    },
)
