"""The Cyclone IV flow, with a mock in the place of Quartus."""

import json
import re
import shutil
import sys
from xml.etree import ElementTree

import pytest

from boards import load_board
from boards.board import PORTS
from ffp import rom
from ffp.errors import FfpError
from hdl.build.clocks import Clocks
from hdl.build.flow import build
from hdl.build.intel.quartus import QuartusFlow
from hdl.build.intel.quartus_project import constraints
from hdl.design import design_for

FIT = """\
Fitter report for top

+----------------------------------------------------------------------------------+
; Fitter Summary                                                                   ;
+------------------------------------+---------------------------------------------+
; Fitter Status                      ; {status} - Mon Jun  1 14:29:24 2026       ;
; Total logic elements               ; {logic:,} / 22,320 ( 77 % )                    ;
;     Total combinational functions  ; 15,025 / 22,320 ( 67 % )                    ;
; Embedded Multiplier 9-bit elements ; 45 / 132 ( 34 % )                           ;
+------------------------------------+---------------------------------------------+


+---------------------------------------------------------------------------+
; Fitter Resource Usage Summary                                             ;
+---------------------------------------------+-----------------------------+
; Resource                                    ; Usage                       ;
+---------------------------------------------+-----------------------------+
; M9Ks                                        ; 44 / 66 ( 67 % )            ;
+---------------------------------------------+-----------------------------+
"""
TIMING = """\
Timing Analyzer report for top
  5. Slow 1200mV 85C Model Fmax Summary

+----------------------------------------------------------------------+
; Slow 1200mV 85C Model Fmax Summary                                   ;
+------------+-----------------+--------------------------------+------+
; Fmax       ; Restricted Fmax ; Clock Name                     ; Note ;
+------------+-----------------+--------------------------------+------+
; 52.36 MHz  ; 52.36 MHz       ; camera_pclk                    ;      ;
; {fmax} MHz ; {fmax} MHz      ; pll|auto_generated|pll1|clk[0] ;      ;
+------------+-----------------+--------------------------------+------+
This panel reports FMAX for every clock in the design.

+----------------------------------------------------------------------+
; Slow 1200mV 0C Model Fmax Summary                                    ;
+------------+-----------------+--------------------------------+------+
; Fmax       ; Restricted Fmax ; Clock Name                     ; Note ;
+------------+-----------------+--------------------------------+------+
; 119.02 MHz ; 119.02 MHz      ; pll|auto_generated|pll1|clk[0] ;      ;
+------------+-----------------+--------------------------------+------+

------------------------------------------
; Slow 1200mV 85C Model Recovery Summary ;
------------------------------------------
No paths to report.

+--------------------------------------------------------+
; Fast 1200mV 0C Model Hold Summary                      ;
+--------------------------------+-------+---------------+
; Clock                          ; Slack ; End Point TNS ;
+--------------------------------+-------+---------------+
; pll|auto_generated|pll1|clk[0] ; 0.167 ; 0.000         ;
; sdram_clk                      ; {hold} ; 0.000         ;
+--------------------------------+-------+---------------+
"""
MOCK = """\
#!{python}
import pathlib, sys
assert sys.argv[1:] == ["--flow", "compile", "top"] and pathlib.Path("top.qpf").exists()
with open("runs", "a") as runs:
    runs.write("x")
for name, text in {files!r}.items():
    pathlib.Path(name).write_text(text, newline="\\r\\n")
print({error!r})
sys.exit(3 if {error!r} else 0)
"""


@pytest.fixture(autouse=True)
def no_other_quartus(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    monkeypatch.setenv("QUARTUS_ROOTDIR", str(tmp_path / "quartus"))


@pytest.fixture
def run(tmp_path, small_top, board_with):
    def run(first_word=1, estimate_only=False, **changes):
        board = board_with("de0nano", **changes)
        return build(small_top(first_word), board, tmp_path / "out", extras={}, estimate_only=estimate_only)

    return run


@pytest.fixture
def install(tmp_path):
    def install(logic=17_123, fmax=108.31, hold=0.912, error=""):
        files = {"top.fit.rpt": FIT.format(status="Failed" if error else "Successful", logic=logic)}
        if not error:
            files |= {"top.sta.rpt": TIMING.format(fmax=fmax, hold=hold), "top.rbf": "bits", "top.sof": "bits"}
        program = tmp_path / "quartus" / "bin" / "quartus_sh"
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(MOCK.format(python=sys.executable, files=files, error=error))
        program.chmod(0o755)

    return install


def test_without_quartus_there_is_a_whole_project_and_an_estimate(run, tmp_path):
    report, out = run(), tmp_path / "out"
    assert json.loads((out / "report.json").read_text()) == report
    assert [report[key] for key in ("source", "fits", "fmax_mhz", "bitstream")] == ["estimate", True, None, None]
    assert report["ram_ledger"] == {"my table": 2, "shared": 1}
    assert (out / "my_table.mif").read_text() == rom.mif([*range(1, 301), *[0] * 212], 32)

    settings, verilog = (out / "top.qsf").read_text(), (out / "top.v").read_text()
    assert all((out / name).exists() for name in re.findall(r"(?:VERILOG|SDC|MIF)_FILE (\S+)", settings))
    assert (verilog.count("altsyncram #"), verilog.count(") pll (")) == (2, 1)
    top = re.search(r"(?ms)^module top\(.*?^endmodule", verilog)[0]
    bits = {
        f"{name}[{bit}]" if high else name
        for high, name in re.findall(r"(?m)^  (?:input|output|inout) (?:\[(\d+):0\] )?(\S+);", top)
        for bit in range(int(high or 0) + 1)
    }
    assert set(re.findall(r'-to "(\S+)" PIN_', settings.replace("\\", ""))) == bits
    assert (len(bits), set(re.findall(r'IO_STANDARD "(.*)"', settings))) == (51, {"3.3-V LVTTL"})
    assert [settings.count(f'FAST_{kind}_REGISTER "ON"') for kind in ("OUTPUT", "OUTPUT_ENABLE", "INPUT")] == [
        38,
        38,
        16,
    ]
    marked = re.findall(r"\(\* useioff = 1 \*\)\s+(?:output|inout) (?:\[\d+:0\] )?(\w+);", top)
    assert set(marked) == set(PORTS["sdram"])
    assert set(re.findall(r"\(\* (\S+)", verilog)) <= {"useioff", "init"}
    assert 'clk1_phase_shift("7000")' in verilog  # 3 ns before the system's next edge


def test_a_board_with_no_sdram_has_no_constraint_on_one_and_its_other_pins_are_held(tmp_path, board_with):
    pins = {**board_with("de0nano").pins, "tie_high_enable": "T14", "pull_up_wake": "T13"}
    small = {"sdram": None, "slot_words": 2048, "cores": ("network",), "sizes": {"network": {"crops": 0}}}
    board = board_with("de0nano", pins=pins, part="EP4CE22F17C6N", **small)
    files = QuartusFlow(design_for(board).top(), board, tmp_path, 1).project()
    assert "sdram" not in files["top.qsf"] + files["top.sdc"]
    assert "DEVICE EP4CE22F17C6\n" in files["top.qsf"]
    assert set(re.findall(r'"(\w+)" -name WEAK_PULL_UP', files["top.qsf"])) == {"uart_rx", "pull_up_wake"}
    assert re.search(r"output \d+ +\\tie_high_enable", files["top.il"])


def test_the_sdram_phase_reaches_the_pll_and_the_constraints(run, tmp_path, board_with):
    run(sdram_phase_ns=-3, clock_mhz=80)
    verilog = (tmp_path / "out" / "top.v").read_text()
    assert all(text in verilog for text in ('clk1_phase_shift("9500")', "multiply_by(32'd8)", "divide_by(32'd5)"))
    assert "-setup -end 2" in (tmp_path / "out" / "top.sdc").read_text()
    assert "-setup -end 1" in constraints(board_with("de0nano", sdram_phase_ns=0))
    with pytest.raises(FfpError, match="phase"):
        Clocks.of(board_with("de0nano", sdram_phase_ns=180))


def test_quartus_reports_are_read_and_it_runs_only_when_something_changed(run, install, tmp_path):
    install()
    report, out = run(), tmp_path / "out"
    assert [report[key] for key in ("source", "fmax_mhz", "bitstream")] == ["quartus", 108.31, "top.rbf"]
    assert [use["used"] for use in report["resources"].values()] == [17_123, 44, 23]
    assert run(estimate_only=True)["bitstream"] is None
    assert (run(), (out / "runs").read_text()) == (report, "x")

    (out / "top.rbf").write_text("another design")
    assert (run(), (out / "runs").read_text()) == (report, "xx")

    shutil.rmtree(tmp_path / "quartus")
    assert run(first_word=2)["bitstream"] is None
    assert not list(out.glob("top.[rs][bo]f"))


@pytest.mark.parametrize(
    ("outcome", "fits", "advice"),
    [
        ({"fmax": 93.46}, True, "--clock 90"),
        ({"hold": -0.05}, True, "Hold slack of -0.05 ns on sdram_clk"),
        ({"logic": 23_000, "error": "Error (171000): Can't fit design in device"}, False, "23,000 logic cells"),
    ],
)
def test_a_design_that_falls_short_leaves_no_bitstream(run, install, tmp_path, outcome, fits, advice):
    install(**outcome)
    report = run()
    assert (report["fits"], report["bitstream"]) == (fits, None)
    assert advice in report["problems"][0]
    assert not (tmp_path / "out" / "top.rbf").exists()


def test_another_failure_shows_quartus_s_message_and_leaves_no_report(run, install, tmp_path):
    run()
    install(error="Error (20004): Your design targets a device family that is not installed")
    with pytest.raises(FfpError, match="not installed"):
        run()
    assert not (tmp_path / "out" / "report.json").exists()


def test_a_sensor_s_project_frees_the_flash_s_pins_and_new_weights_need_no_new_build(install, tmp_path, small_top):
    board, out = load_board("de0nano").with_video(), tmp_path / "out"
    install()
    for image in (b"old", b"new"):
        assert build(small_top(board=board), board, out, extras={"sensor.bin": image})["bitstream"] == "top.rbf"
    assert ((out / "runs").read_text(), (out / "sensor.bin").read_bytes()) == ("x", b"new")
    assert '"flash_cipo" -name WEAK_PULL_UP' not in (out / "top.qsf").read_text()  # DATA0 has no such option
    assert (out / "sensor.hex").read_text() == rom.intel_hex(b"new", 8)
    conversion = ElementTree.parse(out / "top.cof")
    named = [conversion.findtext(f".//{tag}") for tag in ("hex_filename", "hex_offset", "flash_loader_device")]
    assert named == ["sensor.hex", str(0x100000), "EP4CE22"]
    settings = (out / "top.qsf").read_text()
    assert settings.count('_AFTER_CONFIGURATION "USE AS REGULAR IO"') == 4
    assert re.findall(r'"flash_\w+" PIN_(\w+)', settings) == ["D2", "C1", "H2", "H1"]


def test_a_max_10_has_the_image_in_its_bitstream(tmp_path, small_top):
    board = load_board("de10-lite").with_video()
    files = QuartusFlow(small_top(board=board), board, tmp_path, 1, b"123456789").project()
    assert b"123456789"[::-1].hex().upper() in files["sensor_image.mif"]
    lines = ('FAMILY "MAX 10"', "DEVICE 10M50DAF484C7G", '"SINGLE IMAGE WITH ERAM"', "MIF_FILE sensor_image.mif")
    assert all(line in files["top.qsf"] for line in lines)
    assert "flash_" not in files["top.qsf"] + files["top.sdc"]
