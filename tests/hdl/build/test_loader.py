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
BITSTREAMS = {
    "artix7": "top.bit",
    "cyclone4e": "top.rbf",
    "ecp5": "top.bit",
    "gw2a": "top.fs",
    "ice40": "top.bin",
    "max10": "top.sof",
}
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


@pytest.fixture
def load_sensor(load, tmp_path, monkeypatch):
    monkeypatch.setattr("hdl.build.cli.flash_image", lambda *_: b"new weights")

    def load_sensor(board, *options, bitstream_bytes=1000, **settings):
        for name in set(BITSTREAMS.values()):
            (tmp_path / name).write_bytes(bytes(bitstream_bytes))
        if "--flash" in options or "--program" in options:
            (tmp_path / "sensor.bin").write_bytes(b"as the build wrote it")
        return load(board, "--sensor", *options, **settings)

    return load_sensor


@pytest.mark.parametrize(
    ("board", "cable", "offset", "bitstream"),
    [
        ("de0nano", "-b de0nano", "0x100000", "top.rbf"),
        ("icesugar-pro", "--cable cmsisdap --vid 0x1d50 --pid 0x602b", "0x100000", "top.bit"),
        ("nexys-a7", "-b nexys_a7_100", "0x400000", "top.bit"),
        ("tang-nano-20k", "-b tangnano20k", "0x200000", "top.fs"),
    ],
)
def test_a_sensor_s_image_is_flashed_before_its_bitstream(load_sensor, board, cable, offset, bitstream):
    writing = f"openFPGALoader {cable} --write-flash" + " --external-flash" * (board == "tang-nano-20k")
    assert load_sensor(board, "--flash")[:2] == (
        0,
        [f"{writing} --offset {offset} sensor.bin", f"{writing} {bitstream}"],
    )


def test_new_weights_are_flashed_with_no_build(load_sensor, tmp_path):
    status, calls, message = load_sensor("ulx3s-25f", "--flash-image", problems=["a build would fail"])
    assert (status, calls) == (0, ["openFPGALoader -b ulx3s --write-flash --offset 0x380000 sensor.bin"])
    assert ((tmp_path / "sensor.bin").read_bytes(), "project" in message) == (b"new weights", False)
    assert load_sensor("ulx3s-25f", "--flash-image")[0] == 0
    assert load_sensor("ulx3s-25f", "--flash-image", "--program")[1] == [*calls, "openFPGALoader -b ulx3s top.bit"]


def test_quartus_writes_the_image_only_with_the_bitstream(load_sensor):
    flashing = ["quartus_cpf -c top.cof", "quartus_pgm -m jtag -o ipv;top.jic"]
    assert load_sensor("de0nano", "--flash", tools=QUARTUS)[:2] == (0, flashing)
    assert load_sensor("de10-lite", "--flash", tools=QUARTUS)[:2] == (0, ["quartus_pgm -m jtag -o pv;top.pof"])
    for board, reason in (("de0nano", "use --flash"), ("de10-lite", "image in its bitstream")):
        status, calls, message = load_sensor(board, "--flash-image", tools=QUARTUS)
        assert (status, calls, reason in message) == (2, [], True)


def test_a_bitstream_is_never_written_over_the_image(load_sensor):
    status, calls, message = load_sensor("ulx3s-85f", "--flash", "--flash-offset", "0x370000", bitstream_bytes=70_000)
    assert (status, calls, "would overlap the sensor's image at 0x380000" in message) == (2, [], True)
