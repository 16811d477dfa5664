"""The Artix-7 flow, with a mock in the place of Vivado."""

import json
import re
import sys
from dataclasses import replace

import pytest

from boards import load_board
from ffp.errors import FfpError
from hdl.build.artix7.cells import Artix7Platform
from hdl.build.artix7.flow import VivadoFlow
from hdl.build.flow import build
from hdl.build.netlist import Netlist
from hdl.build.report import Findings

BOARD = load_board("nexys-a7").with_video()
USE = """\
| Slice LUTs                 | {luts} |     0 |          0 |     63400 | 14.39 |
|   LUT as Logic             |  9000 |     0 |          0 |     63400 | 14.20 |
| Block RAM Tile    | 64.5 |     0 |          0 |       135 | 47.78 |
| DSPs           |   67 |     0 |          0 |       240 | 27.92 |
"""
TIMING = """\
| Design Timing Summary
| ---------------------

    WNS(ns)  TNS(ns)  TNS Failing Endpoints  TNS Total Endpoints  WHS(ns)  THS(ns)  THS Failing Endpoints
    -------  -------  ---------------------  -------------------  -------  -------  ---------------------
     {slack}   0.000      0    973    {hold}   0.000    0    973    2.225    0.000    0    570

| Clock Summary
| -------------

Clock                 Waveform(ns)     Period(ns)  Frequency(MHz)
-----                 ------------     ----------  --------------
oscillator            {{0.000 5.000}}    10.000      100.000
  system_pll_output0  {{0.000 5.000}}    10.000      100.000
  video_pll_output0   {{0.000 20.000}}   40.000      25.000

| Intra Clock Table
| -----------------

Clock                 WNS(ns)  TNS(ns)
-----                 -------  -------
oscillator                                                                   3.000   0.000   0   2
  system_pll_output0  {slack}  0.000   0   900   {hold}   0.000   0   900    2.225   0.000   0   500
  video_pll_output0   30.000   0.000   0   73    0.100    0.000   0   73     19.500  0.000   0   68

| Inter Clock Table
"""
MOCK = """\
#!{python}
import pathlib, sys
assert sys.argv[-2:] == ["-source", "top.tcl"] and pathlib.Path("top.xdc").exists()
for name, text in {files!r}.items():
    assert name in pathlib.Path("top.tcl").read_text()
    pathlib.Path(name).write_text(text)
print({error!r})
sys.exit(1 if {error!r} else 0)
"""


@pytest.fixture(autouse=True)
def no_other_vivado(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    monkeypatch.setenv("XILINX_VIVADO", str(tmp_path / "vivado"))


@pytest.fixture
def with_vivado(tmp_path, monkeypatch, small_top):
    estimate = Findings(source="estimate", used={"logic": 1, "ram_blocks": 1, "multipliers": 1}, ram_ledger={})
    monkeypatch.setattr(VivadoFlow, "synthesise", lambda _: estimate)

    def run(luts=9123, slack="2.000", hold="0.045", error=""):
        files = {f"top_utilization_{step}.rpt": USE.format(luts=luts) for step in ("synth", "place")}
        files |= {"top_timing.rpt": TIMING.format(slack=slack, hold=hold), "top.bit": "bits"}
        program = tmp_path / "vivado" / "bin" / "vivado"
        program.parent.mkdir(parents=True)
        program.write_text(MOCK.format(python=sys.executable, files=files, error=error))
        program.chmod(0o755)
        return build(small_top(board=BOARD), BOARD, tmp_path / "out", extras={})

    return run


def test_without_vivado_there_is_a_whole_project_and_an_estimate(tmp_path, small_top):
    report = build(small_top(board=BOARD), BOARD, tmp_path, extras={})
    assert (report["source"], report["fits"], report["bitstream"]) == ("estimate", True, None)
    assert "create_project -force -name top -part xc7a100tcsg324-1" in (tmp_path / "top.tcl").read_text()
    top = json.loads((tmp_path / "top.json").read_text())["modules"]["top"]
    constraints = (tmp_path / "top.xdc").read_text()
    for setting in ("LOC", "IOSTANDARD"):
        placed = re.findall(rf'set_property {setting} \S+ \[get_ports "(\w+)', constraints)
        assert sorted(placed) == sorted(name for name, port in top["ports"].items() for _ in port["bits"])
    assert re.findall(r"create_clock -name (\w+) .*get_ports \1", constraints) == ["oscillator", "camera_pclk"]
    (cell,) = re.findall(r"get_pins (\S+)/CLKOUT0", constraints)
    assert top["cells"][cell.replace("/", ".")]["type"] == "PLLE2_BASE"
    assert len(Netlist(top).of_kind("STARTUPE2")) == 1


def test_vivado_s_reports_are_read(with_vivado):
    report = with_vivado()
    assert [report[key] for key in ("source", "fmax_mhz", "bitstream")] == ["vivado", 125, "top.bit"]
    assert report["clocks"]["video"] == {"mhz": 25, "fmax_mhz": 100}
    assert [use["used"] for use in report["resources"].values()] == [9123, 129, 67]


@pytest.mark.parametrize(
    ("outcome", "advice"),
    [
        ({"slack": "-0.900"}, "--clock 90"),
        ({"hold": "-0.050"}, "hold slack of -0.050 ns"),
        ({"luts": 70000, "error": "ERROR: [DRC UTLZ-1] Resource utilization"}, "70,000 logic cells"),
    ],
)
def test_a_design_that_falls_short_leaves_no_bitstream(with_vivado, tmp_path, outcome, advice):
    assert advice in with_vivado(**outcome)["problems"][0]
    assert not (tmp_path / "out" / "top.bit").exists()


def test_another_failure_shows_vivado_s_message(with_vivado):
    with pytest.raises(FfpError, match="No parts matched"):
        with_vivado(error="ERROR: [Device 21-436] No parts matched")


def test_a_dvi_socket_is_refused(tmp_path):
    with pytest.raises(FfpError, match="only a VGA monitor"):
        build(None, replace(BOARD, monitor="dvi"), tmp_path, extras={})


@pytest.mark.slow
def test_blocks_are_wired_and_filled_as_yosys_would(roms_both_ways):
    widths = (2, 9, 18, 36)
    netlist = roms_both_ways(Artix7Platform(BOARD.fpga), "synth_xilinx -flatten", widths)

    def described(name):
        nets = netlist.outside.inputs[name]
        (block,) = {netlist.driver[net] for net in nets}
        pins = [(pin, driven.index(net)) for net in nets for pin, driven in block.outputs.items() if net in driven]
        address = block.inputs["ADDRARDADDR" if pins[0][0] == "DOADO" else "ADDRBWRADDR"]
        contents = {key: value for key, value in block.parameters.items() if re.fullmatch(r"INITP?_\w\w", key)}
        return (
            [(pin if len(nets) == 36 else len(pin), bit) for pin, bit in pins],  # Yosys may read on either port
            [net if isinstance(net, int) else None for net in address],
            {key: int(value.replace("x", "0"), 2) for key, value in contents.items()},
        )

    for width in widths:
        assert described(f"ours{width}") == described(f"theirs{width}")
