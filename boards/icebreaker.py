"""1BitSquared iCEBreaker, linked through its own USB serial port. It runs the network; the host detects and crops."""

from boards.board import Board

BOARD = Board(
    name="icebreaker",
    platform="amaranth_boards.icebreaker.ICEBreakerPlatform",
    clock_mhz=30,
    loader="ice40_generic",
    pins={"leds": "pmod_2:1 pmod_2:2 pmod_2:7"},  # on the snap-off section: green, green, red
    slot_words=2048,
    cores=("network",),
    model="tiny",
    sizes={
        "scratch": {"banks": 1, "rows": 8192, "word_bits": 16},
        "network": {"lanes": 4, "table_words": 3072, "watchdog_bits": 24, "crops": 0},
    },
)
