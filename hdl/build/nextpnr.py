"""What the open flows share: Yosys, nextpnr and a packer, as pip installs them."""

import json
import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any, ClassVar

from ffp.files import write_atomically
from hdl.build.netlist import Netlist
from hdl.build.report import Findings
from hdl.build.steps import Flow, estimated_from
from hdl.tools import ToolError, run_tool, yowasp

_TRIES = 3
_WITHIN_LUCK = 0.85  # of a clock's rate; one design's Fmax has differed by 15% between seeds


class NextpnrFlow(Flow):
    nextpnr: ClassVar[str]  # the tool's name
    synthesis: ClassVar[str]  # Yosys's commands
    ram_cells: ClassVar[tuple[str, ...]]  # in Yosys's netlist
    cells: ClassVar[dict[str, str]]  # nextpnr's name for each resource
    packer: ClassVar[str]
    synthesised: tuple[str, ...] = ("top.json",)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.by_products = ("nextpnr.log", f"{self.packer}.log")
        self.router = " ".join(["nextpnr", version(f"yowasp-{self.nextpnr}"), *self.options(), f"--seed {self.seed}"])

    @abstractmethod
    def options(self) -> list[str]:
        """nextpnr's, for the part, its constraints and its result."""

    @abstractmethod
    def packing(self) -> list[str]:
        """The packer's command, which ends with the bitstream."""

    @abstractmethod
    def logic(self, netlist: Netlist) -> int:
        """An estimate of the logic cells that the netlist will be packed into."""

    @abstractmethod
    def multipliers(self, netlist: Netlist) -> int: ...

    def refine(self, module: dict[str, Any]) -> None:
        """Changes Yosys's netlist before nextpnr sees it."""

    def placer(self, logic: int) -> str:
        return "heap"

    def used(self, counts: Mapping[str, int]) -> dict[str, int]:
        """From nextpnr's count of each kind of cell."""
        return {name: counts[cell] for name, cell in self.cells.items() if cell in counts}

    def project(self) -> dict[str, str]:
        script = f"read_rtlil top.il\n{self.synthesis}\nblackbox =A:whitebox\nwrite_json top.json\n"
        return super().project() | {"top.ys": script}

    def synthesise(self) -> Findings:
        # Even the form of this command changes Yosys's netlist a little, and with it the routed clock.
        run_tool([*yowasp("yosys"), "top.ys"], step="Synthesising", log=self.folder / "yosys.log")
        design = self.read_design()
        self.refine(design["modules"]["top"])
        write_atomically(self.folder / "top.json", json.dumps(design))
        netlist = Netlist(design["modules"]["top"])
        return estimated_from(netlist, self.logic(netlist), self.multipliers(netlist), self.ram_cells)

    def route(self, estimated: Findings) -> Findings:
        """Placement is a gamble, so a clock that is narrowly missed gets another try, with the next seed."""
        rates = self.clocks.rates
        for seed in range(self.seed, self.seed + _TRIES):
            step = "Placing and routing" + f" again, with seed {seed}, since a clock was missed" * (seed > self.seed)
            findings = self._route_with(seed, step, estimated)
            reached = min((limit / rates[name] for name, limit in findings.fmax_mhz.items()), default=0)
            if not _WITHIN_LUCK <= reached < 1:
                break
        return replace(findings, seeds=list(range(self.seed, seed + 1)))

    def _route_with(self, seed: int, step: str, estimated: Findings) -> Findings:
        files = ["--json", "top.json", "--report", "nextpnr.json"]
        placer = ["--placer", self.placer(estimated.used["logic"])]
        command = [*yowasp(self.nextpnr), *self.options(), "--seed", str(seed), *placer, *files, "--timing-allow-fail"]
        try:
            run_tool(command, step=step, log=self.folder / "nextpnr.log")
        except ToolError as error:
            if not re.search(r"ERROR: (Unable to (place|find)|Failed to (route|expand))", error.output):
                raise
            counts = {cell: int(count) for cell, count in re.findall(r"(\w+): *(\d+)/", error.output)}
            return replace(estimated, source="nextpnr", used=estimated.used | self.used(counts), placed=False)
        result = json.loads((self.folder / "nextpnr.json").read_bytes())
        return replace(
            estimated,
            source="nextpnr",
            used=estimated.used | self.used({cell: use["used"] for cell, use in result["utilization"].items()}),
            fmax_mhz=self.clocks.limits([(each["constraint"], each["achieved"]) for each in result["fmax"].values()]),
        )

    def bitstream(self) -> str:
        command = self.packing()
        run_tool(command, step="Packing the bitstream", log=self.folder / f"{self.packer}.log")
        return command[-1]
