"""Radiona ULX3S with an LFE5U-85F, linked through its own USB serial port."""

from boards import sdrams
from boards.board import Board

BOARD = Board(
    name="ulx3s-85f",
    platform="amaranth_boards.ulx3s.ULX3S_85F_Platform",
    sdram=sdrams.ULX3S,
    loader="ulx3s",
    bootloader_bytes=0x200000,
    flash_offset=0x380000,  # behind a bootloader and our bitstream, and still inside the smallest batch's 4 MB
    sysconfig={  # the maker's, with which JTAG can always reach the flash
        "CONFIG_IOVOLTAGE": "3.3",
        "COMPRESS_CONFIG": "ON",
        "MCCLK_FREQ": "62",
        "MASTER_SPI_PORT": "ENABLE",
        "SLAVE_SPI_PORT": "DISABLE",
        "SLAVE_PARALLEL_PORT": "DISABLE",
    },
    monitor="dvi",
    pins={
        "reset_n": "D6",  # the PWR button
        "i2c_scl": "gpio_0:8+",  # on J1
        "i2c_sda": "gpio_0:8-",
        "face": "gpio_0:9+",
        # While the ESP32's GPIO0 is low, its stock firmware replaces our bitstream with its own. GPIO0 is L2 up to
        # v3.0 of the board, and F1 from v3.1. On the older boards F1 is the ESP32's enable, so it is only pulled up.
        "tie_high_wifi_gpio0": "L2",
        "pull_up_wifi_en": "F1",
    },
    camera_pins={  # on J1
        "pclk": "B11",  # GP0, a clock input
        "xclk": "A10",  # GP1
        "vsync": "A9",  # GP2, GN2, GP3, GN3
        "href": "B10",
        "sioc": "B9",
        "siod": "C10",
        "data": "A7 A8 C8 B8 C6 C7 A6 B6",  # GP4, GN4, and so on to GN7
    },
    sizes={
        "scratch": {"banks": 32, "rows": 2048},
        "haar": {
            "strip_columns": 256,
            "history_pixels": 4096,
            "write_words": 8,
            "queued_windows": 4096,
            "list_slots": 128,
            "cached_entries": 4096,
        },
        "network": {"lanes": 128, "logic_lanes": 80, "pool_positions": 2, "ring_words": 4096},
    },
    # A sensor's rate is its camera's. With the smaller sizes that the build chooses, it meets its clock more easily.
    sensor_sizes={"scratch": {}, "network": {}},
)
