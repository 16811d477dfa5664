"""Radiona ULX3S with an LFE5U-85F, linked through its own USB serial port."""

from boards.board import Board

BOARD = Board(
    name="ulx3s-85f",
    family="ecp5",
    part="LFE5U-85F-6BG381C",
    budget={"logic": 83_640, "ram_blocks": 208, "multipliers": 156},
    oscillator_mhz=25,
    seed=3,  # 1 and 2 each leave a multiplier far from its operands, and miss the clock
    monitor="dvi",
    loader="ulx3s",
    bootloader_bytes=0x200000,
    sysconfig={  # the maker's, with which JTAG can always reach the flash
        "CONFIG_IOVOLTAGE": "3.3",
        "COMPRESS_CONFIG": "ON",
        "MCCLK_FREQ": "62",
        "MASTER_SPI_PORT": "ENABLE",
        "SLAVE_SPI_PORT": "DISABLE",
        "SLAVE_PARALLEL_PORT": "DISABLE",
    },
    pins={
        "oscillator": "G2",
        "reset_n": "D6",  # the PWR button
        "uart_rx": "M1",
        "uart_tx": "L4",
        "leds": "B2 C2 C1 D2 D1 E2 E1 H3",
        # While the ESP32's GPIO0 is low, its stock firmware replaces our bitstream with its own. GPIO0 is L2 up to
        # v3.0 of the board, and F1 from v3.1. On the older boards F1 is the ESP32's enable, so it is only pulled up.
        "tie_high_wifi_gpio0": "L2",
        "pull_up_wifi_en": "F1",
        "sdram_clk": "F19",
        "sdram_cke": "F20",
        "sdram_cs_n": "P20",
        "sdram_ras_n": "R20",
        "sdram_cas_n": "T19",
        "sdram_we_n": "T20",
        "sdram_ba": "P19 N20",
        "sdram_a": "M20 M19 L20 L19 K20 K19 K18 J20 J19 H20 N19 G20 G19",
        "sdram_dqm": "U19 E20",
        "sdram_dq": "J16 L18 M18 N18 P18 T18 T17 U20 E19 D20 D19 C20 E18 F18 J18 J17",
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
    sdram={  # batches carry different chips: the smallest geometry and the slowest timings suit them all
        "banks": 4,
        "rows": 8192,
        "columns": 512,
        "cas_latency": 3,
        "t_rcd": 21,
        "t_rp": 21,
        "t_rc": 70,
        "t_rfc": 70,
        "t_ras": 45,
        "t_rrd": 15,
        "t_wr": 20,
        "t_refi": 7800,
        "t_power_up": 200_000,
    },
    sizes={
        "scratch": {"banks": 32, "rows": 1024},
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
)
