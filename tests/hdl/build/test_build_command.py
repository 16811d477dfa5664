import json
from dataclasses import replace
from pathlib import Path

import pytest

from boards import load_board
from ffp.haar.xml import load_cascade
from ffp.model_file import load_model
from hdl.build.census import census
from hdl.build.cli import main
from hdl.build.flow import flow_for
from hdl.design import design_for

BOARD = """
from dataclasses import replace
from boards import load_board
BOARD = replace(load_board("de0nano"), name="mine", {})
"""


@pytest.fixture
def build(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("QUARTUS_ROOTDIR", raising=False)

    def run(*arguments, changes=""):
        (tmp_path / "mine.py").write_text(BOARD.format(changes))
        board = [] if "--board" in arguments else ["--board", "mine.py"]
        return main([*board, *arguments]), "".join(capsys.readouterr())

    return run


@pytest.fixture
def small_design(monkeypatch, small_top):
    monkeypatch.setattr("hdl.design.Design.top", lambda _: small_top())


def test_without_quartus_it_gives_the_command(build, small_design, tmp_path):
    status, printed = build("--clock", "75")
    assert (status, "no bitstream yet" in printed, "quartus_sh --flow compile top" in printed) == (0, True, True)
    folder = tmp_path / "build" / "mine"
    assert json.loads((folder / "report.json").read_text())["clock_mhz"] == 75
    assert load_cascade().notice in (folder / "cascade-notice.txt").read_text()
    assert "Estimating" in printed
    assert "Estimating" not in build("--clock", "75")[1]


@pytest.mark.parametrize("name", ["top.v", "top.qsf", "top.rbf", "report.json", "yosys.log", "cascade.bin"])
def test_a_file_that_no_build_wrote_is_never_replaced(build, small_design, tmp_path, name):
    (out := tmp_path / "out").mkdir()
    (out / name).write_text("mine")
    for _ in range(2):
        status, printed = build("--out", "out")
        assert (status, f"{name} exists and is not a file of an earlier build" in printed) == (2, True)
    assert {path.name: path.read_text() for path in out.glob("[!.]*")} == {name: "mine"}


def test_a_build_s_folder_is_reused_with_its_edits_but_not_over_a_file_added_to_it(build, small_design, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / ".steps.json").write_text('{"key": "old", "files": ["top.v", "old.mif"], "steps": {}}')
    for name in ("top.v", "old.mif", "report.json", "yosys.log", "top.ys"):
        (out / name).write_text("edited")
    assert build("--out", "out")[0] == 0
    assert [path.name for path in out.iterdir() if path.read_bytes() == b"edited"] == ["top.ys"]
    status, printed = build("--out", "out", "--board", "ulx3s-25f", "--estimate")
    assert (status, "top.ys exists and is not" in printed, (out / "report.json").exists()) == (2, True, True)


def test_a_design_over_the_budget_exits_1_with_advice(build, small_design):
    status, printed = build(changes="budget={'logic': 999, 'ram_blocks': 2, 'multipliers': 9}")
    assert (status, "needs 3 RAM blocks, and mine has 2: use a smaller --model" in printed) == (1, True)


def test_a_build_too_small_for_the_default_detector_says_so(build, small_design):
    _, printed = build("--model", "tiny", changes="sizes={'network': {'watchdog_bits': 18}}")
    assert "the default detector will run on the host: the network can take" in printed


def test_a_model_too_large_for_the_rom_exits_1(build):
    status, printed = build(changes="sizes={'network': {'table_words': 64}}")
    assert (status, "cannot hold the model default" in printed) == (1, True)


@pytest.mark.parametrize("arguments", [("--board", "de1"), ("--model", "mine.py"), ("--clock", "0"), ("--seed", "-1")])
def test_a_wrong_call_exits_2(build, arguments):
    assert build(*arguments)[0] == 2


@pytest.mark.parametrize(
    "changes",
    [
        "part='10M50DAF484C7G'",
        "part='EP4CGX22CF19C6'",
        "part='10CL025YU256I7G'",
        "part='LFE5U-25F-6BG381C'",
        "family='ecp5'",
        "family='ice40'",
    ],
)
def test_a_part_of_another_family_is_refused_before_anything_is_written(build, tmp_path, changes):
    status, printed = build("--estimate", changes=changes)
    assert (status, "named like" in printed, (tmp_path / "build").exists()) == (2, True, False)


def test_too_little_block_ram_for_the_frames_is_a_lack_of_room(build):
    status, printed = build(changes="sdram=None")
    assert (status, "bytes of block RAM for frames" in printed, "Leave out" in printed) == (1, True, True)


def test_a_board_with_no_sdram_is_told_what_else_to_set(build):
    status, printed = build(changes="sdram=None, slot_words=2048")
    assert (status, 'set cores=("network",)' in printed) == (2, True)


def project_of(board):
    """Its files, and the shortfalls that are found before synthesis."""
    top = design_for(board, model=load_model(board.model)).top()
    files = flow_for(board)(top, board, Path(), 1).project()
    return files, census(files["top.il"], board.fpga.family).problems(board)


def test_an_sdram_with_fewer_address_pins_than_the_board_has():
    board = load_board("ulx3s-25f")
    files, problems = project_of(replace(board, cores=("gabor",), sdram={**board.sdram, "rows": 2048, "columns": 256}))
    assert (problems, 'LOCATE COMP "sdram_a[12]"' in files["top.lpf"]) == ([], True)


def test_a_25f_with_no_sdram_holds_the_default_model_in_its_rom():
    small = {"sdram": None, "slot_words": 2048, "cores": ("network",), "sizes": {"network": {"lanes": 8, "crops": 0}}}
    assert project_of(replace(load_board("ulx3s-25f"), **small))[1] == []


def test_a_board_with_room_for_a_sensor_s_frames_but_not_a_host_s_says_so(build):
    status, printed = build("--board", "nexys-a7", "--camera")
    assert (status, "build with --sensor" in printed) == (1, True)


@pytest.mark.slow
def test_the_de0nano_design_fits(build, tmp_path):
    assert build("--board", "de0nano", "--estimate")[0] == 0
    report = json.loads((tmp_path / "build" / "de0nano" / "report.json").read_text())
    assert {"haar", "network"} <= set(report["cores"])
    assert sum(report["ram_ledger"].values()) == report["resources"]["ram_blocks"]["used"]


@pytest.mark.parametrize("mhz", ["1", "500"])
def test_a_clock_out_of_range_is_told_the_boards_limits(build, mhz):
    assert build("--clock", mhz) == (2, f"hdl.build: the clock must be from 10 to 143 MHz, not {mhz}\n")


def test_a_model_of_another_kind_is_a_wrong_call_and_not_a_lack_of_room(build):
    status, printed = build("--model", "paper")
    assert (status, printed.startswith("hdl.build: paper: the model has no network")) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--video", "--video applies only with --sensor"),
        ("--sensor --i2c-address 0xC4", "I2C address must be from"),
        ("--sensor --board icebreaker", "icebreaker takes no camera"),
    ],
)
def test_a_sensor_that_cannot_be_built_is_a_wrong_call(build, arguments, message):
    status, printed = build(*arguments.split())
    assert (status, message in printed) == (2, True)


def test_a_design_that_cannot_fit_is_told_what_to_leave_out_before_any_synthesis(build, monkeypatch):
    monkeypatch.setattr("hdl.tools.subprocess", None)
    sizes = "sizes={'scratch': {'banks': 2, 'rows': 4096}, 'network': {'lanes': 4}}"
    status, printed = build(changes=f"budget={{'multipliers': 9}}, cores=('haar', 'gabor', 'network'), {sizes}")
    assert (status, "multipliers, and mine has 9" in printed) == (1, True)
    assert "leave out the haar core;" in printed and "set sizes={}" in printed
