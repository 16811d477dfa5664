"""The Artix-7 flow: a Vivado project, an estimate from Yosys, and Vivado itself if it is installed."""

import re
from dataclasses import replace
from typing import Any

from hdl.build import sdc
from hdl.build.artix7 import vivado_reports
from hdl.build.artix7.cells import Artix7Platform
from hdl.build.netlist import Netlist
from hdl.build.report import Findings
from hdl.build.steps import Flow, estimated_from, find_vendor_tool
from hdl.tools import ToolError, run_tool, run_yosys

_COMPILE = ("vivado", "-mode", "batch", "-nolog", "-nojournal", "-source", "top.tcl")
# It reads the Verilog that Vivado will, and so checks every primitive's ports and parameters.
_ESTIMATE = (
    "read_verilog top.v; synth_xilinx -family xc7 -top top -flatten -noiopad -noclkbuf -nowidelut; "
    "blackbox =A:whitebox; write_json top.json"
)
_LUTS = (*(f"LUT{inputs}" for inputs in range(1, 7)), "SRL16E", "SRLC32E")
_SYNTHESISED_USE, _PLACED_USE, _TIMING = "top_utilization_synth.rpt", "top_utilization_place.rpt", "top_timing.rpt"


class VivadoFlow(Flow):
    platform = Artix7Platform
    monitors = ("vga",)
    synthesised = ("top.v", "top.json")
    routed = ("top.bit", "top.bin", _SYNTHESISED_USE, _PLACED_USE, _TIMING)
    by_products = ("vivado.log",)
    without_router = (
        "Vivado is not on PATH or in XILINX_VIVADO.\n"
        f"With it installed, this command in {{folder}} makes one:\n  {' '.join(_COMPILE)}"
    )

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.router = find_vendor_tool(_COMPILE[0], "XILINX_VIVADO")

    def overrides(self) -> dict[str, str]:
        lines = [f"set_property {name} {value} [current_design]" for name, value in self.board.sysconfig.items()]
        # What crosses from one of these clocks to another stands still for several clocks before it is read.
        groups = ["camera_pclk"] * self.board.has_camera
        groups += ["-of_objects [get_pins video_pll/pll/CLKOUT0]"] * self.board.has_video
        lines += [f"set_clock_groups -asynchronous -group [get_clocks {group}]" for group in groups]
        return {"add_constraints": "\n".join([*lines, sdc.CAMERA_INPUTS * self.board.has_camera])}

    def project(self) -> dict[str, str]:
        files = super().project()
        # Amaranth spells an underscore out in a clock's name, and puts the clock on a net where Vivado wants the port.
        clock = re.compile(r"create_clock -name \S+ (-period \S+) \[get_nets \"(\w+)\"\]")
        return files | {"top.xdc": clock.sub(r"create_clock -name \2 \1 [get_ports \2]", files["top.xdc"])}

    def synthesise(self) -> Findings:
        self.write_verilog(r"init|IOB|ASYNC_REG|amaranth\.vivado\..*|ledger")
        run_yosys(_ESTIMATE, self.folder, step="Estimating")
        netlist = Netlist(self.read_design()["modules"]["top"])
        return estimated_from(netlist, len(netlist.of_kind(*_LUTS)), len(netlist.of_kind("DSP48E1")), ("RAMB18E1",))

    def route(self, estimated: Findings) -> Findings:
        try:
            run_tool([str(self.router), *_COMPILE[1:]], step="Running Vivado", log=self.folder / "vivado.log")
        except ToolError as error:
            if "DRC UTLZ-1" not in error.output:  # a lack of room; Vivado's own message explains any other failure
                raise
            used = vivado_reports.resources_used(self.read_result(_SYNTHESISED_USE, "Vivado"))
            return replace(estimated, source="vivado", used=used, placed=False)
        timing = self.read_result(_TIMING, "Vivado")
        return replace(
            estimated,
            source="vivado",
            used=vivado_reports.resources_used(self.read_result(_PLACED_USE, "Vivado")),
            fmax_mhz=self.clocks.limits(vivado_reports.clock_limits(timing)),
            timing_failures=vivado_reports.timing_failures(timing),
        )

    def bitstream(self) -> str:
        self.read_result("top.bit", "Vivado")
        return "top.bit"
