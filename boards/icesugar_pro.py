"""Muse Lab iCESugar-Pro, on its extension board, whose headers are labelled with the FPGA's balls."""

from boards import sdrams
from boards.board import Board

BOARD = Board(
    name="icesugar-pro",
    platform="amaranth_boards.icesugar_pro.ICESugarProPlatform",
    sdram=sdrams.IS42S16160,
    loader="--cable cmsisdap --vid 0x1d50 --pid 0x602b",
    flash_offset=0x100000,
    monitor="dvi",
    pins={
        "leds": "~A11 ~A12 ~B11",  # green, blue, red; they light when low, which the platform does not say
        "i2c_scl": "E4",
        "i2c_sda": "E3",
        "face": "C3",
        "dvi_p": "G1 J1 L1 E2",  # the FPGA does not pair these pins, so each is driven by itself
        "dvi_n": "F1 H2 K2 D3",
    },
    camera_pins={
        "data": "T6 R5 R4 R3 P7 R6 T4 T3",
        "pclk": "M1",  # a clock input
        "xclk": "N3",
        "vsync": "M2",
        "href": "L2",
        "sioc": "P1",
        "siod": "N1",
    },
)
