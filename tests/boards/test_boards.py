import subprocess
import sys
from dataclasses import replace

import pytest

from boards import SHIPPED_BOARDS, Board, BoardError, load_board
from boards.fpgas import FAMILIES, fpga_named

USER_BOARD = """
from dataclasses import replace
from boards import load_board
base = load_board("de0nano")
BOARD = replace(base, name="mine", {})
"""
PARTS = {
    "de0nano": "EP4CE22F17C6",
    "de10-lite": "10M50DAF484C7G",
    "icebreaker": "iCE40UP5K-SG48",
    "icesugar-pro": "LFE5U-25F-6BG256C",
    "nexys-a7": "xc7a100tcsg324-1",
    "tang-nano-20k": "GW2AR-LV18QN88C8/I7",
    "ulx3s-25f": "LFE5U-25F-6BG381C",
    "ulx3s-85f": "LFE5U-85F-6BG381C",
}


@pytest.mark.parametrize("name", SHIPPED_BOARDS)
def test_a_shipped_board_has_its_name_its_platform_s_part_and_every_section_of_sizes(name):
    board = load_board(name)
    assert (board.name, board.fpga.part, set(board.chosen_sizes)) == (name, PARTS[name], {"scratch", *board.cores})


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_a_part_s_name_tells_its_family(family):
    assert fpga_named(family.example).family is family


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
        ("sizes={'har': {}}", "not har"),
        ("sizes={'scratch': {'banks': '8'}}", "must be a whole number, not '8'"),
        ("slot_words=2048", "only one of sdram, frame_words and slot_words"),
        ("sdram={**base.sdram, 't_rp': None}", r"sdram\['t_rp'\] must be a number, not None"),
        ("sizes={'scratch': 8}", "must be a dict, not 8"),
        ("clock_mhz='100'", "clock_mhz must be a number"),
        ("oscillator_mhz=-1", "oscillator_mhz must be above 0"),
        ("budget={'logic': 0}", "must be above 0"),
        ("part=None", "part must be text"),
        ("platform=''", "needs a platform, or else its part"),
        ("monitor='hdmi'", "monitor must be dvi or vga"),
        ("flash_offset=100000", "multiple of 0x10000"),
        ("pins={**base.pins, 'leds': ['A15']}", r"pins\['leds'\] must be a text"),
        ("pins={**base.pins, 'uart_rx': 'B4;exit'}", r"pins\['uart_rx'\] must be a text"),
        ("pins={**base.pins, 'button': 'E1'}", "no pin called button"),
        ("flash_chip='</cof>'", "flash_chip must be a text"),
        ("cores='network'", "cores must list some of"),
        ("oops(", "SyntaxError"),
    ],
)
def test_a_faulty_board_file_is_named_with_its_fault(tmp_path, change, message):
    (tmp_path / "bad.py").write_text(USER_BOARD.format(change))
    with pytest.raises(BoardError, match=f"bad.py.*{message}"):
        load_board(str(tmp_path / "bad.py"))


@pytest.mark.parametrize(
    ("platform", "message"),
    [
        ("amaranth_boards.ulx3s.ULX4", "there is no platform"),
        ("amaranth_boards.ulx3s", "not the class of an Amaranth platform"),
        ("amaranth_boards.de10_nano.DE10NanoPlatform", "5CSEBA6 of DE10NanoPlatform is of no family"),
    ],
)
def test_a_platform_that_cannot_be_used(platform, message):
    with pytest.raises(BoardError, match=message):
        _ = Board(name="mine", platform=platform).fpga


def test_an_unknown_board_gets_the_list():
    with pytest.raises(BoardError, match="choose de0nano"):
        load_board("de1")


def test_loading_a_board_imports_nothing_heavy():
    loading = "[boards.load_board(name) for name in boards.SHIPPED_BOARDS]"
    code = f"import sys, boards; {loading}; sys.exit(bool({{'amaranth', 'numpy'}} & {{*sys.modules}}))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_sensor_s_sizes_outlast_a_build_that_has_none():
    board = replace(load_board("de0nano"), sizes={"sensor": {"i2c_address": 0x20}})
    assert board.with_camera().with_video().sizes["sensor"] == {"i2c_address": 0x20}


def test_a_sensor_may_have_a_smaller_model_than_the_board_s_other_builds():
    board = load_board("de10-lite")
    assert (board.model, board.with_video().model) == ("default", "tiny")
    assert replace(board.with_sensor(), model="mine.ffp").with_video().model == "mine.ffp"


def test_a_sensor_may_have_sizes_of_its_own():
    board = load_board("ulx3s-85f")
    assert [build.chosen_sizes["network"]["lanes"] for build in (board, board.with_video())] == [128, 64]
    with pytest.raises(BoardError, match="sensor_sizes"):
        replace(board, sensor_sizes={"network": 4})
