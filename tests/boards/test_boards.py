import re
import subprocess
import sys
from dataclasses import replace

import pytest
from amaranth_boards.de0nano import DE0NanoPlatform
from amaranth_boards.icebreaker import ICEBreakerPlatform
from amaranth_boards.ulx3s import ULX3S_85F_Platform

from boards import SHIPPED_BOARDS, BoardError, load_board

USER_BOARD = """
from dataclasses import replace
from boards import load_board
base = load_board("de0nano")
BOARD = replace(base, name="mine", {})
"""


@pytest.mark.parametrize("name", SHIPPED_BOARDS)
def test_a_shipped_board_has_its_name_and_every_section_of_sizes(name):
    board = load_board(name)
    assert (board.name, set(board.sizes)) == (name, {"scratch", *board.cores})


@pytest.mark.parametrize(
    ("name", "platform", "clock", "reset"),
    [("de0nano", DE0NanoPlatform, "clk50", "button"), ("ulx3s-85f", ULX3S_85F_Platform, "clk25", "button_pwr")],
)
def test_pins_agree_with_amaranth_boards(name, platform, clock, reset):
    pins, lookup = load_board(name).pins, platform().lookup
    for signal in lookup("sdram").ios:
        inverted = "_n" if signal.ios[0].invert else ""
        assert pins[f"sdram_{signal.name.replace('clk_en', 'cke')}{inverted}"].split() == signal.ios[0].names
    assert pins["leds"].split() == [lookup("led", number).ios[0].names[0] for number in range(8)]
    assert [pins["oscillator"]] == lookup(clock).ios[0].names
    assert [pins["reset_n"]] == lookup(reset).ios[0].names
    assert lookup(reset).ios[0].invert


def test_the_de0nano_serial_pins_are_header_pins_8_and_10():
    pins, header = load_board("de0nano").pins, DE0NanoPlatform().connectors["gpio", 0].mapping
    assert (pins["uart_rx"], pins["uart_tx"]) == (header["8"], header["10"])


def test_the_icebreaker_pins_agree_with_amaranth_boards():
    pins, platform = load_board("icebreaker").pins, ICEBreakerPlatform()
    serial = {f"uart_{signal.name}": signal.ios[0].names[0] for signal in platform.lookup("uart").ios}
    clock, reset = (platform.lookup(name).ios[0].names[0] for name in ("clk12", "button"))
    leds = " ".join(platform.connectors["pmod", 2].mapping[pin] for pin in "127")
    assert pins == {"oscillator": clock, "reset_n": reset, **serial, "leds": leds}


def test_a_board_file_anywhere(tmp_path):
    (tmp_path / "my board.py").write_text(USER_BOARD.format("sizes={'scratch': {'banks': 8}}"))
    assert load_board(tmp_path / "my board.py").sizes == {
        "scratch": {"banks": 8},
        "skin": {},
        "haar": {},
        "gabor": {},
        "network": {},
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("pins={**base.pins, 'uart_rx': 'R8'}", "pins used twice: R8"),
        ("pins={}", "pins lacks oscillator"),
        ("sizes={'har': {}}", "not har"),
        ("sdram={}", "needs sdram or slot_words"),
        ("sdram=None", "needs sdram or slot_words"),
        ("sdram={**base.sdram, 't_rp': None}", r"sdram\['t_rp'\] must be a number, not None"),
        ("sizes={'scratch': 8}", "must be a dict, not 8"),
        ("clock_mhz='100'", "clock_mhz must be a number"),
        ("oscillator_mhz=0", "oscillator_mhz must be above 0"),
        ("part=None", "part must be text"),
        ("pins={**base.pins, 'leds': ['A15']}", r"pins\['leds'\] must be a text"),
        ("pins={**base.pins, 'uart_rx': 'B4;exit'}", r"pins\['uart_rx'\] must be a text"),
        ("pins={**base.pins, 'button': 'E1'}", "no pin called button"),
        ("cores='network'", "cores must list some of"),
        ("oops(", "SyntaxError"),
    ],
)
def test_a_faulty_board_file_is_named_with_its_fault(tmp_path, change, message):
    (tmp_path / "bad.py").write_text(USER_BOARD.format(change))
    with pytest.raises(BoardError, match=f"bad.py.*{message}"):
        load_board(str(tmp_path / "bad.py"))


def test_a_board_made_from_a_ulx3s_with_other_pins_drives_none_of_the_esp32_s():
    pins = {"oscillator": "A9", "reset_n": "J17", "uart_rx": "N17", "uart_tx": "M18", "leds": "K4 M3 J3"}
    small = {"sdram": None, "slot_words": 2048, "cores": ("network",), "sizes": {"network": {"crops": 0}}}
    assert replace(load_board("ulx3s-25f"), pins=pins, **small).used_pins == pins


def test_an_unknown_board_gets_the_list():
    with pytest.raises(BoardError, match="choose de0nano"):
        load_board("de1")


def test_loading_a_board_imports_nothing_heavy():
    code = "import sys, boards; boards.load_board('de0nano'); sys.exit(bool({'amaranth', 'numpy'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_camera_s_pins_are_those_of_the_wiring_table():
    names = ("pclk", "xclk", "vsync", "href", "sioc", "siod", "data")
    header = ULX3S_85F_Platform().connectors["gpio", 0].mapping
    pairs = [header[f"{number}{side}"] for number in range(2, 8) for side in "+-"]
    for board in ("ulx3s-85f", "ulx3s-25f"):
        pins = load_board(board).with_camera().camera_pins
        assert " ".join(pins[name] for name in names).split() == [header["0+"], header["1+"], *pairs]

    # amaranth-boards runs JP2's rows of ten together, so each row's last pin is fused with the next one's first.
    fused = " ".join(str(DE0NanoPlatform().connectors["gpio", 1].mapping.get(str(pin), "-")) for pin in range(1, 20))
    jp2 = dict(enumerate(re.findall(r"[A-T]\d+|-", fused), 1))
    pins = load_board("de0nano").with_camera().camera_pins
    assert " ".join(pins[name] for name in names).split() == [jp2[pin] for pin in (1, 10, 5, 6, 7, 8, *range(13, 21))]
