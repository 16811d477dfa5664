"""The GW2A flow, on small designs."""

import json
import random
import re

import pytest

from boards import load_board
from hdl.build.flow import build
from hdl.build.gowin.flow import RULES
from hdl.build.netlist import Netlist
from hdl.design import design_for
from hdl.tools import run_yosys

UNSIGNED_BLOCK = """
module MULT18X18 (input [17:0] A, B, SIA, SIB, input ASIGN, BSIGN, ASEL, BSEL, CLK, CE, RESET, output [35:0] DOUT);
    assign DOUT = ASIGN | BSIGN ? 0 : A * B;
endmodule
"""


@pytest.mark.parametrize(("left", "right", "product"), [(9, 8, 16), (12, 14, 26), (18, 18, 34), (12, 9, 24)])
def test_a_signed_product_from_an_unsigned_multiplier(tmp_path, left, right, product):
    ports = f"input signed [{left - 1}:0] a, input signed [{right - 1}:0] b, output signed [{product - 1}:0] y"
    (tmp_path / "x.v").write_text(f"module top({ports}); assign y = a * b; endmodule {UNSIGNED_BLOCK}")
    (tmp_path / RULES.name).write_bytes(RULES.read_bytes())
    rng = random.Random(left)

    def values(bits):
        return [-(1 << bits - 1), -1, 0, (1 << bits - 1) - 1, *(rng.getrandbits(bits) - (1 << bits - 1) for _ in "xyz")]

    pairs = [(a, b) for a in values(left) for b in values(right)]
    evaluations = [
        f"eval -set a {left}'d{a % (1 << left)} -set b {right}'d{b % (1 << right)} -show y" for a, b in pairs
    ]
    mapping = f"techmap -map {RULES.name} top/t:$mul; hierarchy -top top; flatten"
    run_yosys(
        "; ".join(["read_verilog x.v", mapping, "select -assert-none t:$mul r:A_SIGNED>0 %i", *evaluations]), tmp_path
    )
    results = re.findall(r"Eval result: \\y = \d+'([01]+)", (tmp_path / "yosys.log").read_text())
    assert [int(bits, 2) for bits in results] == [a * b % (1 << product) for a, b in pairs]


def test_the_projects_of_both_flows(tmp_path, small_top):
    board = load_board("tang-nano-20k").with_video()
    report = build(small_top(board=board), board, tmp_path, extras={}, estimate_only=True)
    assert (report["ram_ledger"], report["resources"]["multipliers"]["used"]) == ({"my table": 1, "shared": 1}, 1)
    top = json.loads((tmp_path / "top.json").read_text())["modules"]["top"]
    clocked = re.findall(r"get_nets (\w+)", (tmp_path / "nextpnr.sdc").read_text())
    drivers = [Netlist(top).driver[top["netnames"][net]["bits"][0]].kind for net in clocked]
    assert drivers == ["rPLL", "IBUF", "CLKDIV"]

    # The SDRAM is found by its ports' names, and every other port has a pin.
    in_package = {name: len(port["bits"]) for name, port in top["ports"].items() if "sdram" in name}
    assert (in_package["IO_sdram_dq"], in_package["O_sdram_addr"], in_package["O_sdram_wen_n"]) == (32, 11, 1)
    assert set(re.findall(r'IO_LOC "(\w+)', (tmp_path / "top.cst").read_text())) == {*top["ports"]} - {*in_package}
    script = (tmp_path / "top.tcl").read_text()
    assert all((tmp_path / name).exists() for name in re.findall(r"add_file -type \w+ (\S+)", script))
    assert "set_device -name GW2AR-18C GW2AR-LV18QN88C8/I7" in script and "-use_mspi_as_gpio 1" in script


@pytest.mark.slow
def test_a_bitstream_with_every_clock_timed(tmp_path, small_top):
    board = load_board("tang-nano-20k").with_video()
    report = build(small_top(board=board), board, tmp_path, extras={})
    assert (report["problems"], report["bitstream"]) == ([], "top.fs")
    timed = json.loads((tmp_path / "nextpnr.json").read_text())["fmax"]
    assert sorted(round(clock["constraint"], 1) for clock in timed.values()) == [24, 25.2, 72]


@pytest.mark.slow
def test_the_whole_design_has_no_signed_multiplier(tmp_path):
    board = load_board("tang-nano-20k")
    assert build(design_for(board).top(), board, tmp_path, extras={}, estimate_only=True)["fits"]
    netlist = Netlist(json.loads((tmp_path / "top.json").read_text())["modules"]["top"])
    multipliers = [cell for cell in netlist.cells if cell.kind.startswith("MULT")]
    assert {netlist.driver[cell.inputs[pin][0]].kind for cell in multipliers for pin in ("ASIGN", "BSIGN")} == {"GND"}
