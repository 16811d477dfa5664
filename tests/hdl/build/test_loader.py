"""`--program` and `--flash`, with mocks in the place of the programmers and of the build."""

import sys
from types import SimpleNamespace

import pytest

from hdl.build.cli import main
from hdl.tools import run_tool, yowasp

MOCK = """\
#!{python}
import pathlib, sys
with open({calls!r}, "a") as calls:
    print(pathlib.Path(sys.argv[0]).name, *sys.argv[1:], file=calls)
if "--dump-flash" in sys.argv and {flash!r}:
    pathlib.Path(sys.argv[-1]).write_bytes({flash!r}[: int(sys.argv[-2])])
print({error!r})
sys.exit(1 if {error!r} else 0)
"""
BITSTREAMS = {"cyclone4e": "top.rbf", "ecp5": "top.bit", "ice40": "top.bin"}
QUARTUS = ["quartus_pgm", "quartus_cpf"]
BLANK = b"\xff" * 8192


@pytest.fixture
def load(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("QUARTUS_ROOTDIR", raising=False)
    monkeypatch.setattr("hdl.design.Design.top", lambda _: None)
    monkeypatch.setattr("hdl.build.cli.summary", lambda _: "")
    calls = tmp_path / "calls"

    def load(board, *options, tools=("openFPGALoader",), error="", flash=BLANK, **outcome):
        for tool in tools:
            (tmp_path / tool).write_text(MOCK.format(python=sys.executable, calls=str(calls), error=error, flash=flash))
            (tmp_path / tool).chmod(0o755)
        calls.write_text("")
        monkeypatch.setattr(
            "hdl.build.cli.build",
            lambda _, board, *__, **___: {"bitstream": BITSTREAMS[board.fpga.family.name], "problems": [], **outcome},
        )
        status = main(["--board", board, "--out", str(tmp_path), *options])
        return status, calls.read_text().splitlines(), capsys.readouterr().err

    return load


@pytest.mark.parametrize(
    ("board", "option", "arguments"),
    [
        ("de0nano", "--program", "-b de0nano top.rbf"),
        ("de0nano", "--flash", "-b de0nano --write-flash top.rbf"),
        ("ulx3s-25f", "--program", "-b ulx3s top.bit"),
        ("ulx3s-25f", "--flash --flash-offset 0", "-b ulx3s --write-flash top.bit"),
        ("icebreaker", "--program", "-b ice40_generic --write-flash top.bin"),
    ],
)
def test_openfpgaloader(load, board, option, arguments):
    assert load(board, *option.split())[:2] == (0, [f"openFPGALoader {arguments}"])


@pytest.mark.parametrize(
    ("packing", "arguments"),
    [
        ("", "--write-flash top.bit"),
        ("--spimode qspi --freq 38.8 --bootaddr 0x200000", "--write-flash --offset 0x200000 top.bit"),
    ],
)
def test_a_ulx3s_s_bootloader_is_kept(load, tmp_path, packing, arguments):
    """The flash holds what ecppack makes of a plain design, or with the options of the board's DFU bootloader."""
    (tmp_path / "old.config").write_text(".device LFE5U-25F\n")
    command = [*yowasp("ecppack"), "--compress", *packing.split(), "--input", "old.config", "--bit", "old.bit"]
    run_tool(command, step="Packing", log=tmp_path / "old.log")
    status, (reading, writing), _ = load(
        "ulx3s-25f", "--flash", flash=BLANK[:256] + (tmp_path / "old.bit").read_bytes()[:4096]
    )
    assert (status, "--dump-flash" in reading, writing) == (0, True, f"openFPGALoader -b ulx3s {arguments}")


def test_a_blank_flash_is_written_from_its_start_and_an_unreadable_one_not_at_all(load):
    assert load("ulx3s-85f", "--flash")[1][1:] == ["openFPGALoader -b ulx3s --write-flash top.bit"]
    status, calls, message = load("ulx3s-85f", "--flash", flash=b"")
    assert (status, calls[1:], "Looking for a bootloader in the board's flash failed" in message) == (1, [], True)


def test_windows_is_offered_fujprog_which_must_be_told_of_a_bootloader(load, monkeypatch):
    monkeypatch.setattr("hdl.build.loader.sys", SimpleNamespace(platform="win32"))
    assert "can load ulx3s-85f: put fujprog on PATH" in load("ulx3s-85f", "--program", tools=())[2]
    assert load("ulx3s-85f", "--program", tools=("openFPGALoader", "fujprog"))[:2] == (0, ["fujprog top.bit"])
    status, calls, message = load("ulx3s-85f", "--flash")
    assert (status, calls, "--flash-offset 0x200000 if" in message, "Writing" in message) == (2, [], True, False)
    assert load("ulx3s-85f", "--flash", "--flash-offset", "0x200000")[1] == ["fujprog -j flash -f 0x200000 top.bit"]


@pytest.mark.parametrize(
    "call",
    ["ulx3s-85f --flash --flash-offset 200000", "ulx3s-85f --flash-offset 0", "de0nano --flash --flash-offset 0x10000"],
)
def test_an_offset_that_cannot_work_is_refused(load, call):
    status, calls, message = load(*call.split())
    assert (status, calls, "offset" in message) == (2, [], True)


def test_quartus_is_preferred_where_it_is_installed(load):
    assert load("de0nano", "--program", tools=["openFPGALoader", *QUARTUS])[:2] == (
        0,
        ["quartus_pgm -m jtag -o p;top.sof"],
    )
    flashing = ["quartus_cpf -c -d EPCS64 -s EP4CE22 top.sof top.jic", "quartus_pgm -m jtag -o ipv;top.jic"]
    assert load("de0nano", "--flash", tools=QUARTUS)[:2] == (0, flashing)


def test_a_missing_tool_is_named(load):
    status, calls, message = load("ulx3s-85f", "--program", tools=QUARTUS)
    assert (status, calls, "install openFPGALoader" in message, "Writing" in message) == (2, [], True, False)


def test_the_tool_s_own_error_is_shown(load):
    status, _, message = load("de0nano", "--program", error="unable to open ftdi device")
    assert (status, "unable to open ftdi device" in message) == (1, True)


def test_nothing_is_loaded_without_a_good_bitstream(load):
    assert load("de0nano", "--flash", bitstream=None)[:2] == (1, [])
    assert load("de0nano", "--flash", problems=["too slow"])[:2] == (1, [])
    assert load("de0nano", "--flash", "--estimate")[:2] == (2, [])
