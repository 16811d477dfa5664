"""The Cyclone IV flow: a Quartus project, our own estimate, and Quartus itself if it is installed."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

from boards.board import RESOURCES, Board
from ffp.errors import FfpError
from hdl.build.chip import Chip
from hdl.build.cyclone import quartus_project, quartus_reports
from hdl.build.cyclone.cells import CyclonePlatform
from hdl.build.estimate import estimate
from hdl.build.report import Findings
from hdl.tools import ToolError, run_tool, run_yosys
from hdl.top import Top
from hdl.verilog import to_rtlil

COMPILE = ("quartus_sh", "--flow", "compile", "top")

_TO_VERILOG = "read_rtlil top.il; proc -nomux -norom; memory_collect; write_verilog -norename top.v"
# Of Amaranth's attributes, these give a register its first value, and have Quartus put a pin's registers in its cell.
_OTHER_ATTRIBUTE = re.compile(r"(?m)^ *attribute \\(?!init |useioff ).*\n")
_PART_DEPTH = 2


def find_quartus_tool(program: str) -> str | None:
    root = os.environ.get("QUARTUS_ROOTDIR")
    folders = [str(Path(root, name)) for name in ("bin", "bin64") if root]
    found = shutil.which(program, path=os.pathsep.join([*folders, *os.get_exec_path()]))
    return found and str(Path(found).absolute())


class QuartusFlow:
    synthesised: tuple[str, ...] = ("top.v",)
    routed: tuple[str, ...] = ("top.rbf", "top.sof", "top.fit.rpt", "top.sta.rpt")
    by_products: tuple[str, ...] = ("quartus.log", "top.jic")

    @staticmethod
    def check(board: Board) -> None:
        quartus_project.part_of(board)

    def __init__(self, top: Top, board: Board, folder: Path, seed: int) -> None:
        self.top, self.board, self.folder, self.seed = top, board, folder, seed
        self.router = find_quartus_tool(COMPILE[0])

    def project(self) -> dict[str, str]:
        chip, platform = Chip(self.top, self.board), CyclonePlatform()
        return {
            "top.il": _OTHER_ATTRIBUTE.sub("", to_rtlil(chip, platform=platform, ports=list(chip.ports.values()))),
            **platform.roms.files,
            "top.qpf": quartus_project.PROJECT,
            "top.qsf": quartus_project.settings(self.board, platform.roms.files, self.seed),
            "top.sdc": quartus_project.constraints(self.board),
        }

    def synthesise(self) -> Findings:
        run_yosys(_TO_VERILOG, self.folder, step="Writing Verilog")
        result = estimate(self.top)
        return Findings(
            source="estimate",
            used={name: getattr(result, name) for name in RESOURCES},
            ram_ledger=result.ram_ledger,
            logic_by_part={
                path.removeprefix("top."): use.logic
                for path, use in result.parts.items()
                if 0 < path.count(".") <= _PART_DEPTH
            },
        )

    def route(self, estimated: Findings) -> Findings:
        try:
            run_tool([str(self.router), *COMPILE[1:]], step="Running Quartus", log=self.folder / "quartus.log")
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
        if not (self.folder / "top.rbf").exists():
            raise FfpError(f"Quartus wrote no top.rbf: see {self.folder / 'quartus.log'}")
        return "top.rbf"

    def _report(self, name: str) -> str:
        try:
            return (self.folder / name).read_text(encoding="latin-1")
        except FileNotFoundError:
            raise FfpError(f"Quartus wrote no {name}: see {self.folder / 'quartus.log'}") from None
