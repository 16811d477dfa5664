"""The flow of the Cyclone IV and MAX 10: a Quartus project, our own estimate, and Quartus itself if it is installed."""

from dataclasses import replace
from typing import Any

from boards.fpgas import RESOURCES
from ffp import rom
from ffp.errors import FfpError
from hdl.build.estimate import estimate
from hdl.build.flash_rom import FlashRom
from hdl.build.intel import programmer, quartus_project, quartus_reports
from hdl.build.intel.cells import IntelPlatform
from hdl.build.pinout import reads_flash
from hdl.build.report import Findings
from hdl.build.steps import Flow, find_vendor_tool
from hdl.tools import ToolError, run_tool

_COMPILE = ("quartus_sh", "--flow", "compile", "top")
_PART_DEPTH = 2


def find_quartus_tool(program: str) -> str | None:
    return find_vendor_tool(program, "QUARTUS_ROOTDIR")


class QuartusFlow(Flow):
    platform = IntelPlatform
    monitors = ("vga",)
    synthesised = ("top.v",)
    routed = ("top.rbf", "top.sof", "top.pof", "top.fit.rpt", "top.sta.rpt")
    by_products = ("quartus.log", "top.jic")
    without_router = (
        "Quartus Prime Lite is not on PATH or in QUARTUS_ROOTDIR.\n"
        f"With it installed, this command in {{folder}} makes one:\n  {' '.join(_COMPILE)}"
    )

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.router = find_quartus_tool(_COMPILE[0])

    def overrides(self) -> dict[str, str]:
        return {
            "add_settings": quartus_project.settings(self.board, self.seed),
            "add_constraints": quartus_project.constraints(self.board),
        }

    def project(self) -> dict[str, str]:
        files = super().project()
        files["top.qsf"] += "".join(
            f"set_global_assignment -name MIF_FILE {name}\n" for name in files if ".mif" in name
        )
        return files | {"top.qpf": quartus_project.PROJECT}

    def image_files(self) -> dict[str, str]:
        if not reads_flash(self.board):
            return {}
        return {programmer.IMAGE_HEX: rom.intel_hex(self.image, 8), "top.cof": programmer.conversion(self.board)}

    def synthesise(self) -> Findings:
        self.write_verilog("init|useioff")  # a register's first value, and its place in a pin's cell
        result = estimate(self.top)
        has_rom = self.board.has_sensor and not reads_flash(self.board)
        parts = [result, estimate(FlashRom(self.image))] if has_rom else [result]
        return Findings(
            source="estimate",
            used={name: sum(getattr(part, name) for part in parts) for name in RESOURCES},
            ram_ledger={name: blocks for part in parts for name, blocks in part.ram_ledger.items()},
            logic_by_part={
                path.removeprefix("top."): use.logic
                for path, use in result.parts.items()
                if 0 < path.count(".") <= _PART_DEPTH
            },
        )

    def route(self, estimated: Findings) -> Findings:
        try:
            run_tool([str(self.router), *_COMPILE[1:]], step="Running Quartus", log=self.folder / "quartus.log")
        except ToolError as error:
            # The fitter also fails for a wrong pin or PLL setting, which its own message explains better.
            fit = self._report("top.fit.rpt") if (self.folder / "top.fit.rpt").exists() else ""
            if not (quartus_reports.fit_failed(fit) and "Can't fit design in device" in error.output):
                raise
            print(error)
            used = estimated.used | quartus_reports.resources_used(fit)
            return replace(estimated, source="quartus", used=used, placed=False)
        used, timing = quartus_reports.resources_used(self._report("top.fit.rpt")), self._report("top.sta.rpt")
        if missing := [name for name in RESOURCES if name not in used]:
            raise FfpError(f"{self.folder / 'top.fit.rpt'} does not state the use of {', '.join(missing)}")
        return replace(
            estimated,
            source="quartus",
            used=used,
            fmax_mhz=quartus_reports.fmax_mhz(timing),
            timing_failures=quartus_reports.timing_failures(timing),
        )

    def bitstream(self) -> str:
        name = "top.sof" if self.board.fpga.family.name == "max10" else "top.rbf"
        self._report(name)
        return name

    def _report(self, name: str) -> str:
        return self.read_result(name, "Quartus")
