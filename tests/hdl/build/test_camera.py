"""A build's camera: its clock, its pins and their constraints."""

import json
import re
from dataclasses import replace
from fractions import Fraction

import pytest
from amaranth import Const, Signal

from boards import load_board
from ffp.errors import FfpError
from hdl.build.chip import Clocks, port_pins
from hdl.build.cli import main
from hdl.build.cyclone.cells import CyclonePlatform
from hdl.build.cyclone.quartus import QuartusFlow
from hdl.build.ecp5.cells import Ecp5Platform
from hdl.design import design_for


def pll_settings(platform, board, mhz):
    clocks = Clocks.of(replace(load_board(board).with_camera(), clock_mhz=mhz))
    settings = platform().get_pll(clocks, Const(0, 1), *(Signal() for _ in range(4))).parameters
    return clocks.oscillator_mhz, settings


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
@pytest.mark.parametrize("mhz", [50, 80, 95, 100, 120])
def test_the_camera_s_clock_is_24_mhz_or_a_little_less(mhz):
    oscillator, pll = pll_settings(Ecp5Platform, "ulx3s-85f", mhz)
    lattice = Fraction(oscillator * pll["CLKOP_DIV"], pll["CLKI_DIV"] * pll["CLKOS3_DIV"])
    oscillator, pll = pll_settings(CyclonePlatform, "de0nano", mhz)
    intel = Fraction(oscillator * pll["clk2_multiply_by"], pll["clk2_divide_by"])
    assert all(23 < rate <= 24 for rate in (lattice, intel))
    assert mhz != 100 or lattice == intel == 24


def test_the_quartus_project_places_and_times_every_camera_pin(tmp_path):
    sizes = {"scratch": {"banks": 2, "rows": 4096}, "network": {"lanes": 4}}
    board = replace(load_board("de0nano"), cores=("haar", "network"), sizes=sizes).with_camera()
    files = QuartusFlow(design_for(board).top(), board, tmp_path, 1).project()
    ports = [port for port in port_pins(board) if port.startswith("camera_")]
    assert len(ports) == 14 and all(f"-to {port}\n" in files["top.qsf"] for port in ports)
    names = {port.partition("[")[0] for port in ports}
    assert set(re.findall(r"camera_\w+", files["top.sdc"])) == names | {"camera_inputs"}
    directions = {
        name: way for way, name in re.findall(r"(input|output|inout) \d+ +\\camera_(\w+)", files["top.il"])[:7]
    }
    assert [directions[name] for name in ("xclk", "sioc", "siod", "pclk")] == ["output", "output", "inout", "input"]


def test_a_board_that_cannot_have_one(capsys):
    assert main(["--board", "icebreaker", "--camera"]) == 2
    assert "icebreaker takes no camera" in capsys.readouterr().err
    for change, message in (({"clock_mhz": 40}, "at least 48 MHz"), ({"cores": ("skin", "camera")}, "and a detector")):
        with pytest.raises(FfpError, match=message):
            design_for(replace(load_board("de0nano").with_camera(), **change))


@pytest.mark.slow
def test_the_de0nano_still_fits(tmp_path):
    assert main(["--board", "de0nano", "--camera", "--estimate", "--out", str(tmp_path)]) == 0
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["fits"], report["camera"], len(report["cores"])) == (True, True, 4)
