"""What the open flows share: Yosys, nextpnr and a packer, as pip installs them."""

import json
import math
import re
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

from boards.board import Board
from ffp.files import write_atomically
from hdl.build.chip import Chip
from hdl.build.netlist import Netlist
from hdl.build.report import Findings
from hdl.tools import ToolError, run_tool, yowasp
from hdl.top import Top
from hdl.verilog import to_rtlil


class NextpnrFlow(ABC):
    family: ClassVar[str]
    platform: ClassVar[type]
    synthesis: ClassVar[str]  # Yosys's commands
    ram_cell: ClassVar[str]  # in Yosys's netlist, as is the next
    multiplier_cell: ClassVar[str]
    cells: ClassVar[dict[str, str]]  # nextpnr's name for each resource
    files: ClassVar[tuple[str, ...]]  # nextpnr's options for the constraints and its result
    packer: ClassVar[tuple[str, ...]]  # the command, which ends with the bitstream
    routed: tuple[str, ...]
    synthesised: tuple[str, ...] = ("top.json",)

    def __init__(self, top: Top, board: Board, folder: Path, seed: int) -> None:
        self.top, self.board, self.folder = top, board, folder
        self.options = [*self.check(board), "--seed", str(seed)]
        self.by_products: tuple[str, ...] = ("nextpnr.log", f"{self.packer[0]}.log")
        self.router: str | None = " ".join(["nextpnr", version(f"yowasp-nextpnr-{self.family}"), *self.options])

    @staticmethod
    @abstractmethod
    def check(board: Board) -> list[str]:
        """Refuses a part of another family, and gives nextpnr's options for any other."""

    @abstractmethod
    def constraints(self) -> dict[str, str]: ...

    @abstractmethod
    def logic(self, netlist: Netlist) -> int:
        """An estimate of the logic cells that the netlist will be packed into."""

    def refine(self, module: dict[str, Any]) -> None:  # noqa: B027
        """Changes Yosys's netlist before nextpnr sees it."""

    def placer(self, logic: int) -> str:
        return "heap"

    def project(self) -> dict[str, str]:
        chip, platform = Chip(self.top, self.board), self.platform()
        return {
            "top.il": to_rtlil(chip, platform=platform, ports=list(chip.ports.values())),
            **platform.roms.files,
            "top.ys": f"read_rtlil top.il\n{self.synthesis}\nblackbox =A:whitebox\nwrite_json top.json\n",
            **self.constraints(),
        }

    def synthesise(self) -> Findings:
        # Even the form of this command changes Yosys's netlist a little, and with it the routed clock.
        run_tool([*yowasp("yosys"), "top.ys"], step="Synthesising", log=self.folder / "yosys.log")
        design = json.loads((self.folder / "top.json").read_bytes())
        self.refine(design["modules"]["top"])
        write_atomically(self.folder / "top.json", json.dumps(design))
        netlist = Netlist(design["modules"]["top"])
        rams, multipliers = netlist.of_kind(self.ram_cell), netlist.of_kind(self.multiplier_cell)
        return Findings(
            source="estimate",
            used={"logic": self.logic(netlist), "ram_blocks": len(rams), "multipliers": len(multipliers)},
            ram_ledger=dict(Counter(sorted(ram.attributes.get("ledger", "inferred").strip() for ram in rams))),
        )

    def route(self, estimated: Findings) -> Findings:
        files = ["--json", "top.json", *self.files, "--report", "nextpnr.json"]
        placer = ["--placer", self.placer(estimated.used["logic"])]
        command = [*yowasp(f"nextpnr-{self.family}"), *self.options, *placer, *files, "--timing-allow-fail"]
        try:
            run_tool(command, step="Placing and routing", log=self.folder / "nextpnr.log")
        except ToolError as error:
            counts = {name: re.search(rf"\b{cell}: *(\d+)/", error.output) for name, cell in self.cells.items()}
            used = estimated.used | {name: int(count[1]) for name, count in counts.items() if count}
            if not re.search(r"ERROR: (Unable to (place|find)|Failed to (route|expand))", error.output):
                raise
            return replace(estimated, source="nextpnr", used=used, placed=False)
        result = json.loads((self.folder / "nextpnr.json").read_bytes())
        fastest = max(clock["constraint"] for clock in result["fmax"].values())  # the system's: a camera's is slower
        system = [clock["achieved"] for clock in result["fmax"].values() if clock["constraint"] == fastest]
        return replace(
            estimated,
            source="nextpnr",
            used={name: result["utilization"][cell]["used"] for name, cell in self.cells.items()},
            fmax_mhz=math.floor(100 * min(system)) / 100,
            timing_failures=[
                f"{name} reaches {clock['achieved']:.1f} MHz, not {clock['constraint']:.1f}"
                for name, clock in result["fmax"].items()
                if clock["achieved"] < clock["constraint"] < fastest
            ],
        )

    def bitstream(self) -> str:
        tool, *options = self.packer
        run_tool([*yowasp(tool), *options], step="Packing the bitstream", log=self.folder / f"{tool}.log")
        return options[-1]
