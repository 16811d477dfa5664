"""The GW2A flow: Yosys, nextpnr and Apycula, as pip installs them, and beside them a project for Gowin's own tools."""

import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hdl.build.clocks import SYSTEM
from hdl.build.gowin.cells import Gw2aPlatform
from hdl.build.netlist import Netlist
from hdl.build.nextpnr import NextpnrFlow
from hdl.build.report import Findings

RULES = Path(__file__).with_name("unsigned_products.v")
_SYNTHESIS = f"""synth_gowin -family gw2a -top top -run :coarse
proc; flatten; opt_expr; opt_clean; wreduce t:$mul
techmap -map {RULES.name} t:$mul
# Wider LUTs cost more of this small chip than they save of its time.
synth_gowin -family gw2a -nowidelut -setundef -run coarse:
techmap -map +/techmap.v t:$buf
opt_clean"""
_DIE = "GW2A-18C"
_LUTS = ("LUT1", "LUT2", "LUT3", "LUT4", "ALU")
_MULTIPLIERS = {"MULT9X9": 0.5, "MULT18X18": 1, "MULT36X36": 4}
_FREED_PINS = ("mspi", "sspi")  # the flash's, and those of the slave port, which boards bring to their headers
_CLOCKS = "nextpnr.sdc"
# The cell and the pin that drive each clock. Of two for one clock, the later is the one if the design has it.
_CLOCK_SOURCES = (
    (SYSTEM, "pll.pll", "CLKOUT"),
    ("camera", "camera_pclk_cell.buf.buf0", "O"),
    ("video", "video_pll.pll", "CLKOUT"),
    ("video", "video_pll.divider", "CLKOUT"),
)


class GowinFlow(NextpnrFlow):
    nextpnr, platform, synthesis, packer = "nextpnr-himbaechel-gowin", Gw2aPlatform, _SYNTHESIS, "gowin_pack"
    ram_cells = ("SDPB", "SDPX9B", "DPB", "DPX9B")
    synthesised = ("top.json", "top.v")
    routed: tuple[str, ...] = ("top.fs", "routed.json", "nextpnr.json")

    def options(self) -> list[str]:
        part = ["--device", self.board.fpga.part, "--vopt", f"family={_DIE}"]
        return [*part, "--vopt", "cst=top.cst", "--sdc", _CLOCKS, "--write", "routed.json"]

    def packing(self) -> list[str]:
        freed = [f"--{pins}_as_gpio" for pins in _FREED_PINS]
        return [sys.executable, "-P", "-m", "apycula.gowin_pack", "-d", _DIE, *freed, "routed.json", "-o", "top.fs"]

    def overrides(self) -> dict[str, str]:
        """For Gowin's tools, which work out the PLLs' clocks by themselves."""
        return {"add_options": "set_option -top_module top " + " ".join(f"-use_{it}_as_gpio 1" for it in _FREED_PINS)}

    def project(self) -> dict[str, str]:
        files = super().project()
        files["top.sdc"] = files["top.sdc"].replace("[get_ports\n", "[get_ports ")  # a command must keep to its line
        clocks = [
            f"create_clock -period {1000 / mhz:.4f} [get_nets {name}_clock]\n"
            for name, mhz in self.clocks.rates.items()
            if name != "dvi"  # it reaches only the serialisers
        ]
        return files | {_CLOCKS: "".join(clocks), RULES.name: RULES.read_text(encoding="utf-8")}

    def synthesise(self) -> Findings:
        self.write_verilog()
        return super().synthesise()

    def refine(self, module: dict[str, Any]) -> None:
        """Gives each clock's net only the name that its constraint uses. nextpnr would keep any one of its names."""
        cells = module["cells"]
        clocks = {name: cells[cell]["connections"][pin] for name, cell, pin in _CLOCK_SOURCES if cell in cells}
        others = {name: net for name, net in module["netnames"].items() if net["bits"] not in clocks.values()}
        named = {f"{name}_clock": {"hide_name": 0, "bits": bits, "attributes": {}} for name, bits in clocks.items()}
        module["netnames"] = others | named

    def multipliers(self, netlist: Netlist) -> int:
        return math.ceil(sum(_MULTIPLIERS.get(cell.kind, 0) for cell in netlist.cells))

    def used(self, counts: Mapping[str, int]) -> dict[str, int]:
        """An adder's cell takes the place of a LUT."""
        return {"logic": counts["LUT4"] + counts["ALU"], "ram_blocks": counts["BSRAM"]} if "LUT4" in counts else {}

    def logic(self, netlist: Netlist) -> int:
        """The LUTs and adders' cells, plus the flip-flops that none of their own drives."""
        inputs = [cell.inputs["D"][0] for cell in netlist.cells if cell.kind.startswith("DFF")]
        shared = {net for net in inputs if netlist.driver[net].kind in _LUTS}
        return len(netlist.of_kind(*_LUTS)) + len(inputs) - len(shared)
