"""Counts what a design needs from its RTLIL, so that one that cannot fit is refused without the wait for synthesis."""

import math
import re
from collections import Counter, defaultdict

from boards.board import VIDEO
from boards.fpgas import RESOURCES, Family
from hdl.build.report import Findings

# Synthesis merges some registers, drops others and moves others into multipliers, but never this many.
_SURVIVING_FLIP_FLOPS = 0.6
_FLIP_FLOPS_PER_CELL = {"gw2a": 0.75, "artix7": 2}
_SMALL_FACTOR_BITS, _LARGE_FACTOR_BITS = 5, 9  # a product of fewer is left to logic; one of more fills a multiplier

_SYSTEM = ["top", "design", "system"]  # the path of the module that holds the cores
_MODULE = re.compile(r"(?ms)^module \\(\S+)$(.*?)^end$")
_CELL = re.compile(r"(?ms)((?:^  attribute [^\n]*\n)*)^  cell (\S+) (.*?)^  end$")


def _part_of(module: str) -> str:
    """The core or the block of the system that a module lies in."""
    path = module.split(".")
    if VIDEO in path:
        return VIDEO
    if path[:3] == _SYSTEM and len(path) > len(_SYSTEM):
        return path[len(_SYSTEM)]
    return path[1] if len(path) > 1 else path[0]


def _multipliers(cell: str, family: Family) -> float:
    widths = [int(width) for width in re.findall(r"parameter \\[AB]_WIDTH (\d+)", cell)]
    if min(widths) < _SMALL_FACTOR_BITS or re.search(r"(?m)connect \\[AB] \d+'[01]+$", cell):
        return 0  # a constant factor may become a shift
    return 1 if max(widths) > _LARGE_FACTOR_BITS else 1 / family.lanes_per_multiplier


def census(rtlil: str, family: Family) -> Findings:
    """The multipliers and the logic are lower bounds.

    The RAM blocks are those that the design asks for. Synthesis drops any of them whose bits nothing reads.
    """
    counts: dict[str, dict[str, float]] = {name: defaultdict(float) for name in RESOURCES}
    ledger: Counter[str] = Counter()
    cells_per_flip_flop = _SURVIVING_FLIP_FLOPS / _FLIP_FLOPS_PER_CELL.get(family.name, 1)
    for module, body in _MODULE.findall(rtlil):
        part = _part_of(module)
        for attributes, kind, cell in _CELL.findall(body):
            if kind == "$mul":
                counts["multipliers"][part] += _multipliers(cell, family)
            elif kind == "$dff":
                counts["logic"][part] += cells_per_flip_flop * int(re.findall(r"\\WIDTH (\d+)", cell)[0])
            elif memory := re.search(r'\\ledger "(.*)"', attributes):
                blocks = int(next(iter(re.findall(r"\\blocks (\d+)", attributes)), 1))
                counts["ram_blocks"][part] += blocks
                ledger[memory[1]] += blocks
    return Findings(
        source="count",
        used={name: math.ceil(sum(shares.values())) for name, shares in counts.items()},
        ram_ledger=dict(sorted(ledger.items())),
        shares={
            name: {part: math.ceil(count) for part, count in shares.items() if count} for name, shares in counts.items()
        },
    )
