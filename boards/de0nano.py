"""Terasic DE0-Nano, with a 3.3 V serial adapter, I2C and VGA on header JP1, and any camera on JP2."""

from boards import sdrams
from boards.board import Board

BOARD = Board(
    name="de0nano",
    platform="amaranth_boards.de0nano.DE0NanoPlatform",
    sdram=sdrams.IS42S16160,
    sdram_phase_ns=-3,  # as in Intel's own designs for its DE boards
    loader="de0nano",
    flash_chip="EPCS64",  # some boards have an EPCS16
    flash_offset=0x100000,
    monitor="vga",
    pins={
        "uart_rx": "gpio_0:8",
        "uart_tx": "gpio_0:10",
        "i2c_scl": "gpio_0:2",
        "i2c_sda": "gpio_0:4",
        "face": "gpio_0:6",
        "vga_r": "gpio_0:13 gpio_0:14 gpio_0:15 gpio_0:16",
        "vga_g": "gpio_0:17 gpio_0:18 gpio_0:19 gpio_0:20",
        "vga_b": "gpio_0:21 gpio_0:22 gpio_0:23 gpio_0:24",
        "vga_hs": "gpio_0:25",
        "vga_vs": "gpio_0:26",
        "flash_cs_n": "D2",  # the platform has no flash
        "flash_clk": "H1",
        "flash_copi": "C1",
        "flash_cipo": "H2",
    },
    camera_pins={  # by their balls, since the platform misnumbers JP2
        "pclk": "T9",  # pin 1, a clock input
        "vsync": "T14",  # pins 5 to 8
        "href": "T13",
        "sioc": "R13",
        "siod": "T12",
        "xclk": "T11",  # pin 10, beside the ground
        "data": "T10 R11 P11 R10 N12 P9 N9 N11",  # pins 13 to 20
    },
)
