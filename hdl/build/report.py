"""What a tool found out about a design, and what the user can do about it."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any

from boards.board import CAMERA, VIDEO, Board
from boards.fpgas import RESOURCES
from hdl.build.clocks import SYSTEM, Clocks

FORMAT_VERSION = 1

_UNITS = {"logic": "logic cells", "ram_blocks": "RAM blocks", "multipliers": "multipliers"}
_CURES = {
    "logic": "lower the scratch banks or the network's lanes in the board file's sizes",
    "ram_blocks": "use a smaller --model, or lower the memory sizes in the board file",
    "multipliers": "lower the scratch banks or the network's lanes in the board file's sizes",
}
_SOURCES = {"count": "at least, as counted before synthesis", "estimate": "estimated"}


@dataclass(frozen=True, kw_only=True)
class Findings:
    source: str  # "count", "estimate", "nextpnr", "quartus" or "vivado"
    used: dict[str, int]  # for each of RESOURCES
    ram_ledger: dict[str, int]
    logic_by_part: dict[str, int] = field(default_factory=dict)  # estimated
    shares: dict[str, dict[str, int]] = field(default_factory=dict)  # of each resource, by core, from the census
    placed: bool = True  # False if the tool found no room, whatever the counts say
    fmax_mhz: dict[str, float] = field(default_factory=dict)  # by the names of `Clocks.rates`
    timing_failures: list[str] = field(default_factory=list)  # other than a low Fmax
    seeds: list[int] = field(default_factory=list)  # that nextpnr tried; these findings are of the last
    bitstream: str | None = None

    def excess(self, board: Board) -> dict[str, int]:
        """By how much each resource falls short."""
        spare = {name: board.fpga.resources[name] - self.used[name] for name in RESOURCES}
        return {name: -count for name, count in spare.items() if count < 0}

    def fits(self, board: Board) -> bool:
        return self.placed and not self.excess(board)

    def problems(self, board: Board) -> list[str]:
        problems = [
            f"It needs {self.used[name]:,} {_UNITS[name]}, and {board.name} has {board.fpga.resources[name]:,}: "
            f"{_CURES[name]}."
            for name in self.excess(board)
        ]
        if problems:
            return problems + self._ways_to_fit(board)
        retry = f"try --seed {self.seeds[-1] + 1}" if self.seeds else "try another --seed"
        if not self.placed:
            return [f"The tool found no way to place and route it: {_CURES['logic']}, or {retry}."]
        for name, mhz in Clocks.of(board).rates.items():
            limit = self.fmax_mhz.get(name, math.inf)
            if limit < mhz and name == SYSTEM:
                slower = 5 * math.floor(limit / 5)
                problems.append(f"It reaches {limit:g} MHz, not {mhz:g}: {retry}, or --clock {slower}.")
            elif limit < mhz:
                problems.append(f"Its {name} clock reaches {limit:g} MHz, not {mhz:g}: {retry}.")
        if self.timing_failures and not problems:
            problems.append(
                f"It fails timing ({self.timing_failures[0]}): try another --seed, --sdram-phase or --clock."
            )
        return problems

    def _ways_to_fit(self, board: Board) -> list[str]:
        """The fewest cores or options whose shares make up for every shortfall, and the other way out."""
        optional = (
            [VIDEO] * board.has_video if board.has_sensor else [core for core in board.cores if core != "network"]
        )
        choices = (parts for count in range(len(optional)) for parts in itertools.combinations(optional, count + 1))

        def saving(resource: str, parts: tuple[str, ...]) -> float:
            shares = self.shares.get(resource, {})
            scale = self.used[resource] / max(sum(shares.values()), 1)  # the census undercounts logic
            return scale * sum(shares.get(part, 0) for part in parts)

        excess = self.excess(board)
        enough = next((parts for parts in choices if all(saving(name, parts) >= excess[name] for name in excess)), ())
        names = [f"--{part}" if part in (CAMERA, VIDEO) else f"the {part} core" for part in enough]
        ways = [f"Or leave out {' and '.join(names)}; a board file's `cores` lists the cores to build."] * bool(enough)
        return ways + ["Or set sizes={} in the board file, and the build chooses sizes for this part."] * (
            not board.slot_words and any(board.sizes.values())
        )


def report(board: Board, cores: list[str], findings: Findings) -> dict[str, Any]:
    """The content of report.json."""
    return {
        "version": FORMAT_VERSION,
        "board": board.name,
        "part": board.fpga.part,
        "cores": [name for name in cores if name != CAMERA],
        "camera": CAMERA in cores,
        "sensor": board.has_sensor,
        "video": board.has_video,
        "clock_mhz": int(board.clock_mhz) if board.clock_mhz % 1 == 0 else board.clock_mhz,
        "sizes": board.chosen_sizes,
        "fits": findings.fits(board),
        "source": findings.source,
        "fmax_mhz": findings.fmax_mhz.get(SYSTEM),
        "clocks": {
            name: {"mhz": mhz, "fmax_mhz": findings.fmax_mhz.get(name)} for name, mhz in Clocks.of(board).rates.items()
        },
        "seeds": findings.seeds,
        "bitstream": findings.bitstream,
        "resources": {
            name: {"used": findings.used[name], "available": board.fpga.resources[name]} for name in RESOURCES
        },
        "ram_ledger": findings.ram_ledger,
        "logic_by_part": findings.logic_by_part,
        "problems": findings.problems(board),
    }


def summary(content: dict[str, Any]) -> str:
    """A report in a few lines."""
    source = _SOURCES.get(content["source"], f"from {content['source']}")
    parts = ", ".join(content["cores"] + [name for name in (CAMERA, "sensor", VIDEO) if content[name]])
    lines = [f"{content['board']} at {content['clock_mhz']} MHz, with {parts} ({source}):"]
    for name, use in content["resources"].items():
        lines.append(
            f"  {_UNITS[name]:<12}{use['used']:>7,} of {use['available']:>6,}{use['used'] / use['available']:>6.0%}"
        )
    lines.append("  RAM ledger: " + ", ".join(f"{name} {blocks}" for name, blocks in content["ram_ledger"].items()))
    for name, clock in content["clocks"].items():
        if clock["fmax_mhz"] is not None:
            which = "" if name == SYSTEM else f" of the {name} clock, which runs at {clock['mhz']:g}"
            lines.append(f"  Fmax{which}: {clock['fmax_mhz']:g} MHz")
    return "\n".join(lines)
