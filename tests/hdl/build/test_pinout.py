import importlib
import pkgutil
import re
from contextlib import suppress
from dataclasses import replace

import amaranth_boards
import pytest
from amaranth_boards.de0nano import DE0NanoPlatform
from amaranth_boards.de10_lite import DE10LitePlatform
from amaranth_boards.ulx3s import ULX3S_85F_Platform

from boards import SHIPPED_BOARDS, Board, BoardError, load_board
from hdl.build.pinout import oscillator_mhz, pinout

CAMERA = ("pclk", "xclk", "vsync", "href", "sioc", "siod", "data")
ORANGECRAB = {"oscillator": "A9", "reset_n": "J17", "uart_rx": "N17", "uart_tx": "M18", "leds": "K4 M3 J3"}


def places(board):
    """As a board file would write them."""
    return {port: " ".join("~" * pin.inverted + pin.location for pin in pins) for port, pins in pinout(board).items()}


@pytest.mark.parametrize(
    ("name", "mhz", "expected"),
    [
        ("de0nano", 50, "R8 | J15 | B4 | B5 | A15 A13 B13 A11 D1 F3 B1 L3"),
        ("de10-lite", 50, "P11 | B8 | V10 | W10 | A8 A9 A10 B10 D13 C13 E14 D14"),
        ("icebreaker", 12, "35 | 10 | 6 | 9 | 27 25 26"),
        ("icesugar-pro", 25, "P6 |  | A9 | B9 | ~A11 ~A12 ~B11"),
        ("nexys-a7", 100, "E3 | C12 | C4 | D4 | H17 K15 J13 N14 R18 V17 U17 U16"),
        ("tang-nano-20k", 27, "4 | ~88 | 70 | 69 | ~15 ~16 ~17 ~18 ~19 ~20"),
        ("ulx3s-85f", 25, "G2 | D6 | M1 | L4 | B2 C2 C1 D2 D1 E2 E1 H3"),
    ],
)
def test_the_oscillator_reset_uart_and_leds(name, mhz, expected):
    found = places(load_board(name))
    assert (oscillator_mhz(load_board(name)), " | ".join(found.get(port, "") for port in ORANGECRAB)) == (mhz, expected)


def test_the_sdram_s_and_the_flash_s_pins_keep_their_own_polarity():
    found = places(load_board("ulx3s-25f").with_sensor())
    sdram = [found[f"sdram_{name}"] for name in ("clk", "cke", "cs_n", "ras_n", "cas_n", "we_n", "ba", "dqm")]
    assert sdram == ["F19", "F20", "P20", "R20", "T19", "T20", "P19 N20", "U19 E20"]
    flash = {port: pin for port, pin in found.items() if port.startswith("flash_")}
    assert list(flash.values()) == ["R2", "W2", "V2", "Y2", "W1"] and "flash_clk" not in flash


@pytest.mark.parametrize("name", sorted(set(SHIPPED_BOARDS) - {"icebreaker"}))
def test_a_sensor_with_video_has_a_pin_of_its_own_for_every_port(name):
    board = load_board(name).with_video()
    assert {"i2c_scl", "i2c_sda", "face", "camera_data", "dvi_p" if board.monitor == "dvi" else "vga_r"} <= {
        *pinout(board)
    }


def test_the_camera_s_pins_are_those_of_the_wiring_table():
    def camera(name):
        return " ".join(places(load_board(name).with_camera())[f"camera_{port}"] for port in CAMERA).split()

    header = ULX3S_85F_Platform().connectors["gpio", 0].mapping
    pairs = [header[f"{number}{side}"] for number in range(2, 8) for side in "+-"]
    assert camera("ulx3s-85f") == camera("ulx3s-25f") == [header["0+"], header["1+"], *pairs]

    # amaranth-boards runs JP2's rows of ten together, so each row's last pin is fused with the next one's first.
    fused = " ".join(str(DE0NanoPlatform().connectors["gpio", 1].mapping.get(str(pin), "-")) for pin in range(1, 20))
    jp2 = dict(enumerate(re.findall(r"[A-T]\d+|-", fused), 1))
    assert camera("de0nano") == [jp2[pin] for pin in (1, 10, 5, 6, 7, 8, *range(13, 21))]

    signals = DE10LitePlatform().connectors["gpio", 0].mapping  # it skips pins 11 and 12, which are power
    assert camera("de10-lite") == [signals[str(pin - 2 * (pin > 12))] for pin in (3, 10, 5, 6, 7, 8, *range(13, 21))]


@pytest.mark.parametrize(
    ("pins", "message"),
    [
        ({"uart_rx": "R8", "uart_tx": "B5"}, "pins used twice: R8"),
        ({"uart_rx": "gpio_0:8", "uart_tx": "B4"}, "pins used twice: B4"),
        ({}, "pins lacks uart_rx, uart_tx$"),
        ({"uart_rx": "gpio_0:11", "uart_tx": "B5"}, "no connector pin gpio_0:11"),
        ({"oscillator": "E1"}, "pins lacks uart_rx, uart_tx, sdram_clk.*its platform is for another"),
    ],
)
def test_faulty_pins(pins, message):
    with pytest.raises(BoardError, match=message):
        pinout(replace(load_board("de0nano"), pins=pins))


@pytest.mark.parametrize("start", [load_board("ulx3s-25f"), Board(name="bare", part="LFE5U-25F-8MG285C")])
def test_a_board_with_only_its_part_and_pins_gets_its_own_io_standards_and_no_other_board_s_pins(start):
    board = replace(start, part="LFE5U-25F-8MG285C", oscillator_mhz=48, sdram=None, pins=ORANGECRAB)
    assert places(board) == ORANGECRAB
    standards = {port: {pin.settings.get("IO_TYPE") for pin in pins} for port, pins in pinout(board).items()}
    assert (standards["reset_n"], standards["leds"], standards["uart_rx"]) == ({"SSTL135_I"}, {"LVCMOS33"}, {None})


def test_a_file_of_the_first_release_that_states_everything_has_the_same_pins():
    shipped = load_board("ulx3s-85f")
    budget = {"logic": 83_640, "ram_blocks": 208, "multipliers": 156}
    stated = {"family": "ecp5", "part": "LFE5U-85F-6BG381C", "budget": budget, "oscillator_mhz": 25}
    board = Board(name="mine", pins=places(shipped), sdram=shipped.sdram, **stated)
    assert pinout(board) == pinout(shipped)


@pytest.mark.slow
def test_every_platform_of_amaranth_boards_gives_its_pins_or_a_message():
    built = []
    for module in pkgutil.iter_modules(amaranth_boards.__path__):
        for name in getattr(importlib.import_module(f"amaranth_boards.{module.name}"), "__all__", ()):
            with suppress(BoardError):
                board = Board(name=name, platform=f"amaranth_boards.{module.name}.{name}")
                built.append((name, len(pinout(board)), oscillator_mhz(board)))
    assert ("ArtyA7_100Platform", 5, 100) in built and len(built) > 15
