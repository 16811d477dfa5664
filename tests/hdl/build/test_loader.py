"""`--program` and `--flash`, with mocks in the place of the programmers and of the build."""

import sys

import pytest

from hdl.build.cli import main

MOCK = """\
#!{python}
import pathlib, sys
with open({calls!r}, "a") as calls:
    print(pathlib.Path(sys.argv[0]).name, *sys.argv[1:], file=calls)
print({error!r})
sys.exit(1 if {error!r} else 0)
"""
BITSTREAMS = {"cyclone4e": "top.rbf", "ecp5": "top.bit", "ice40": "top.bin"}
QUARTUS = ["quartus_pgm", "quartus_cpf"]


@pytest.fixture
def load(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("QUARTUS_ROOTDIR", raising=False)
    monkeypatch.setattr("hdl.design.Design.top", lambda _: None)
    monkeypatch.setattr("hdl.build.cli.summary", lambda _: "")
    calls = tmp_path / "calls"

    def load(board, *options, tools=("openFPGALoader",), error="", **outcome):
        for tool in tools:
            (tmp_path / tool).write_text(MOCK.format(python=sys.executable, calls=str(calls), error=error))
            (tmp_path / tool).chmod(0o755)
        calls.write_text("")
        monkeypatch.setattr(
            "hdl.build.cli.build",
            lambda _, board, *__, **___: {"bitstream": BITSTREAMS[board.family], "problems": [], **outcome},
        )
        status = main(["--board", board, "--out", str(tmp_path), *options])
        return status, calls.read_text().splitlines(), capsys.readouterr().err

    return load


@pytest.mark.parametrize(
    ("board", "option", "arguments"),
    [
        ("de0nano", "--program", "-b de0nano top.rbf"),
        ("ulx3s-25f", "--flash", "-b ulx3s --write-flash top.bit"),
        ("icebreaker", "--program", "-b ice40_generic --write-flash top.bin"),
    ],
)
def test_openfpgaloader(load, board, option, arguments):
    assert load(board, option)[:2] == (0, [f"openFPGALoader {arguments}"])


def test_quartus_serves_where_there_is_no_openfpgaloader(load):
    assert load("de0nano", "--program", tools=QUARTUS)[:2] == (0, ["quartus_pgm -m jtag -o p;top.sof"])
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
