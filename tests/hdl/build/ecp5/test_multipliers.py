import json

import pytest

from hdl.build.ecp5.multipliers import absorb_product_registers, align_signed_factors
from hdl.build.netlist import Netlist
from hdl.tools import run_yosys

SOURCE = """
module top(input clk, enable, clear, input [7:0] a, b, c, d, e,
           output reg [15:0] plain, held, cleared, output [15:0] bare, output [13:0] narrow);
    always @(posedge clk) begin
        plain <= a * b;
        if (enable) held <= a * c;
        cleared <= clear ? 16'd0 : a * d;
    end
    assign bare = a * e;
    assign narrow = $signed(b) * $signed(c[5:0]);
endmodule
"""


@pytest.fixture(scope="module")
def netlist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multipliers")
    (folder / "top.v").write_text(SOURCE)
    run_yosys("read_verilog top.v; synth_ecp5 -top top -json top.json", folder)
    module = json.loads((folder / "top.json").read_bytes())["modules"]["top"]
    absorb_product_registers(module)
    align_signed_factors(module)
    return Netlist(module)


def test_moves_in_only_the_registers_that_load_on_every_clock(netlist):
    (registered,) = [cell for cell in netlist.of_kind("MULT18X18D") if "REG_OUTPUT_CLK" in cell.parameters]
    assert [registered.outputs[f"P{bit}"][0] for bit in range(16)] == netlist.outside.inputs["plain"]
    assert registered.inputs["CLK0"] == netlist.outside.outputs["clk"]
    assert len(netlist.of_kind("TRELLIS_FF")) == 32
    assert all(netlist.driver[net].kind == "TRELLIS_FF" for net in netlist.outside.inputs["held"])


def test_moves_signed_factors_and_their_product_to_the_top_pins(netlist):
    ports = netlist.outside.outputs
    multiplier = netlist.driver[netlist.outside.inputs["narrow"][0]]
    factors = [[multiplier.inputs[f"{port}{bit}"][0] for bit in range(18)] for port in "AB"]
    assert factors == [["0"] * 10 + ports["b"], ["0"] * 12 + ports["c"][:6]]
    assert [multiplier.outputs[f"P{bit}"][0] for bit in range(22, 36)] == netlist.outside.inputs["narrow"]
