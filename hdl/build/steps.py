"""The steps that a chip family supplies. docs/adding-a-board.md says how to add one."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

from boards.board import MONITORS, Board
from ffp.errors import FfpError
from hdl.build.chip import Chip
from hdl.build.clocks import Clocks
from hdl.build.netlist import Netlist
from hdl.build.report import Findings
from hdl.tools import run_yosys
from hdl.top import Top

_TO_VERILOG = (
    "read_rtlil top.il; proc -nomux -norom; memory_collect; attrmap -modattr {0}; attrmap {0}; "
    "write_verilog -norename top.v"
)


class Flow(ABC):
    """Takes a design through one family's tools, in `folder`."""

    platform: ClassVar[type]  # a ChipPlatform
    monitors: ClassVar[tuple[str, ...]] = MONITORS  # those that it can drive
    synthesised: tuple[str, ...]  # the files that `synthesise` writes
    routed: tuple[str, ...]  # those that `route` and `bitstream` write, the bitstreams among them
    by_products: tuple[str, ...]  # logs and other files that no step depends on
    router: str | None  # identifies the tool that places and routes, if it is installed
    without_router: ClassVar[str] = ""  # tells the user how to go on if it is not; {folder} is filled in

    def __init__(self, top: Top, board: Board, folder: Path, seed: int, image: bytes = b"") -> None:
        self.top, self.board, self.folder, self.seed, self.image = top, board, folder, seed, image
        self.clocks = Clocks.of(board)

    @classmethod
    def check(cls, board: Board) -> None:
        """Raises an error if the board asks for what the family cannot do."""
        if board.has_video and board.monitor not in cls.monitors:
            kinds = " or ".join(cls.monitors).upper()
            raise FfpError(f"{board.name}: the {board.fpga.family.title}'s builds drive only a {kinds} monitor")

    def overrides(self) -> dict[str, str]:
        """What Amaranth's platform adds to the files that it writes."""
        return {}

    def project(self) -> dict[str, str]:
        """The text of the design, its ROM images and its constraints, by file name."""
        platform = self.platform(self.board.fpga)
        plan = platform.prepare(Chip(self.top, self.board, self.image), emit_src=False, **self.overrides())
        return {name: f"{text}\n" for name, text in plan.files.items()} | platform.roms.files

    def image_files(self) -> dict[str, str]:
        """What the family's programmer needs beside the sensor's image. A change to these needs no new build."""
        return {}

    @abstractmethod
    def synthesise(self) -> Findings:
        """Estimates the resources, from the project in the folder."""

    @abstractmethod
    def route(self, estimated: Findings) -> Findings:
        """Places and routes. A design that does not fit or misses its clock is a finding, and not an error."""

    @abstractmethod
    def bitstream(self) -> str:
        """Makes the bitstream of the routed design, and gives its file's name."""

    def write_verilog(self, attributes: str = "init") -> None:
        """top.v, for a vendor's own tools, with the attributes that match a pattern. They warn of any other."""
        used = set(re.findall(r"(?m)^ *attribute \\(\S+)", (self.folder / "top.il").read_text(encoding="utf-8")))
        removals = " ".join(f"-remove {name}" for name in sorted({*used, "src"}) if not re.fullmatch(attributes, name))
        run_yosys(_TO_VERILOG.format(removals), self.folder, step="Writing Verilog")

    def read_design(self) -> dict[str, Any]:
        """Yosys's netlist."""
        return json.loads((self.folder / "top.json").read_bytes())

    def read_result(self, name: str, tool: str) -> str:
        try:
            return (self.folder / name).read_text(encoding="latin-1")
        except FileNotFoundError:
            raise FfpError(f"{tool} wrote no {name}: see {self.folder / f'{tool.lower()}.log'}") from None


def estimated_from(netlist: Netlist, logic: int, multipliers: int, ram_cells: tuple[str, ...]) -> Findings:
    rams = netlist.of_kind(*ram_cells)
    return Findings(
        source="estimate",
        used={"logic": logic, "ram_blocks": len(rams), "multipliers": multipliers},
        ram_ledger=dict(Counter(sorted(ram.attributes.get("ledger", "inferred").strip() for ram in rams))),
    )


def find_vendor_tool(program: str, root_variable: str) -> str | None:
    """On PATH, or in the installation that the vendor's own environment variable names."""
    root = os.environ.get(root_variable)
    folders = [str(Path(root, name)) for name in ("bin", "bin64") if root]
    found = shutil.which(program, path=os.pathsep.join([*folders, *os.get_exec_path()]))
    return found and str(Path(found).absolute())
