"""Terasic DE0-Nano, with a 3.3 V serial adapter on header JP1 and any camera on JP2."""

from boards.board import Board

BOARD = Board(
    name="de0nano",
    family="cyclone4e",
    part="EP4CE22F17C6",
    budget={"logic": 22_320, "ram_blocks": 66, "multipliers": 66},
    oscillator_mhz=50,
    monitor="vga",
    loader="de0nano",
    flash_chip="EPCS64",  # some boards have an EPCS16
    pins={
        "oscillator": "R8",
        "reset_n": "J15",  # KEY0
        "uart_rx": "B4",  # JP1 pin 8; ground is pin 12
        "uart_tx": "B5",  # JP1 pin 10
        "leds": "A15 A13 B13 A11 D1 F3 B1 L3",
        "sdram_clk": "R4",
        "sdram_cke": "L7",
        "sdram_cs_n": "P6",
        "sdram_ras_n": "L2",
        "sdram_cas_n": "L1",
        "sdram_we_n": "C2",
        "sdram_ba": "M7 M6",
        "sdram_a": "P2 N5 N6 M8 P8 T7 N8 T6 R1 P1 N2 N1 L4",
        "sdram_dqm": "R6 T5",
        "sdram_dq": "G2 G1 L8 K5 K2 J2 J1 R7 T4 T2 T3 R3 R5 P3 N3 K1",
    },
    camera_pins={
        "pclk": "T9",  # JP2 pin 1, a clock input
        "vsync": "T14",  # pins 5 to 8
        "href": "T13",
        "sioc": "R13",
        "siod": "T12",
        "xclk": "T11",  # pin 10, beside the ground
        "data": "T10 R11 P11 R10 N12 P9 N9 N11",  # pins 13 to 20
    },
    sdram_phase_ns=-3,  # as in Intel's own designs for its DE boards
    sdram={  # IS42S16160G-7
        "banks": 4,
        "rows": 8192,
        "columns": 512,
        "cas_latency": 3,
        "t_rcd": 20,
        "t_rp": 20,
        "t_rc": 70,
        "t_rfc": 70,
        "t_ras": 45,
        "t_rrd": 15,
        "t_wr": 20,
        "t_refi": 7800,
        "t_power_up": 200_000,
    },
)
