"""Digilent Nexys A7-100T, once called the Nexys 4 DDR. Its memory is DDR2, so the frames are kept in block RAM."""

from boards.board import Board

BOARD = Board(
    name="nexys-a7",
    platform="amaranth_boards.nexys4ddr.Nexys4DDRPlatform",
    loader="nexys_a7_100",
    flash_offset=0x400000,
    sysconfig={"CFGBVS": "VCCO", "CONFIG_VOLTAGE": "3.3", "BITSTREAM.CONFIG.CONFIGRATE": "33"},
    monitor="vga",
    pins={"face": "pmod_2:1", "i2c_scl": "pmod_2:3", "i2c_sda": "pmod_2:4"},  # on JC
    camera_pins={  # the data on JA, the others on JB
        "data": "pmod_0:1 pmod_0:2 pmod_0:3 pmod_0:4 pmod_0:7 pmod_0:8 pmod_0:9 pmod_0:10",
        "vsync": "pmod_1:1",
        "href": "pmod_1:2",
        "sioc": "pmod_1:3",
        "siod": "pmod_1:4",
        "xclk": "pmod_1:7",
        "pclk": "pmod_1:10",  # a clock input
    },
)
