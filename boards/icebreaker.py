"""1BitSquared iCEBreaker, linked through its own USB serial port. It runs the network; the host detects and crops."""

from boards.board import Board

BOARD = Board(
    name="icebreaker",
    family="ice40",
    part="iCE40UP5K-SG48",
    budget={"logic": 5_280, "ram_blocks": 30, "multipliers": 8},
    oscillator_mhz=12,
    clock_mhz=24,
    loader="ice40_generic",
    pins={
        "oscillator": "35",
        "reset_n": "10",  # the button on the main board
        "uart_rx": "6",
        "uart_tx": "9",
        "leds": "27 25 26",  # on the snap-off section: green, green, red
    },
    slot_words=2048,
    cores=("network",),
    model="tiny",
    sizes={
        "scratch": {"banks": 1, "rows": 8192, "word_bits": 16},
        "network": {"lanes": 4, "table_words": 3072, "watchdog_bits": 24, "crops": 0},
    },
)
