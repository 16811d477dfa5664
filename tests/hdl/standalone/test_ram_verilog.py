import subprocess

import pytest

from hdl.standalone.verilog import MemoryShape, _ram_source
from hdl.tools import yosys_result

BENCH = """
module bench;
  reg clk = 0, write = 1;
  reg [7:0] word;
  wire [7:0] data;
  ram dut(.clk(clk), .write(write), .write_data(word), .address0(2'd2), .read0(1'b1), {ports});
  task tick; begin #1 clk = 1; #1 clk = 0; $display("%0d", data); end endtask
  initial begin word = 8'h35; tick; word = 8'hCA; tick; write = 0; tick; end
endmodule
"""


@pytest.mark.parametrize(
    ("read_ports", "ports"),
    [
        (1, ".write_address(2'd2), .data0(data)"),
        (2, ".address1(2'd2), .read1(1'b1), .data0(data)"),
        (2, ".address1(2'd2), .read1(1'b1), .data1(data)"),
    ],
)
def test_a_read_during_a_write_is_neither_word(tmp_path, read_ports, ports):
    source = _ram_source("ram", MemoryShape("test", 8, 4, read_ports, ""))
    (tmp_path / "bench.v").write_text(source + BENCH.format(ports=ports))
    subprocess.run(["iverilog", "-g2001", "bench.v", "-o", "bench"], cwd=tmp_path, check=True)
    printed = subprocess.run(["vvp", "bench"], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    first, second, third = map(int, printed.split())
    assert (first in (0, 0x35), second in (0x35, 0xCA), third) == (False, False, 0xCA)


def test_synthesis_sees_none_of_the_garbage():
    sources = "".join(_ram_source(f"ram{ports}", MemoryShape("test", 8, 4, ports, "")) for ports in (1, 2))
    netlist = yosys_result("read_verilog ram.v; write_rtlil ram.il", {"ram.v": sources}, "ram.il")
    assert ("memwr" in netlist, "$not" in netlist, "$eq" in netlist) == (True, False, False)
