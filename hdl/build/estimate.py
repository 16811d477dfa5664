"""Estimates a design's use of a Cyclone IV, without Quartus: `print(estimate(component))`.

Yosys maps the logic to 4-input LUTs and carry cells, and `intel.packing` packs them. There is no timing.
"""

import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from amaranth import Cat, Elaboratable, Instance, Module, Signal

from hdl.build.intel import packing
from hdl.build.netlist import Cell, Netlist
from hdl.build.ram_tiling import M9K, Block, Tiling, tile
from hdl.ram import Ram
from hdl.tools import yosys_result
from hdl.verilog import to_rtlil

_RULES = ("estimate_cells.v", "estimate_rules.v")
_MULTIPLIER = "-D DSP_A_MAXWIDTH=18 -D DSP_B_MAXWIDTH=18 -D DSP_A_MINWIDTH=2 -D DSP_B_MINWIDTH=2 -D DSP_NAME=multiplier"
_LEGAL_FLIP_FLOPS = " ".join(f"-cell {kind} 01" for kind in packing.FLIP_FLOPS)
_SCRIPT = f"""
read_verilog -lib estimate_cells.v
read_rtlil design.il
hierarchy -top top
proc -norom
flatten -noscopeinfo
opt_expr; opt_clean; opt -nodffe -nosdff; opt; wreduce; peepopt; opt_clean
memory
pmux2shiftx -min_choices 4 -min_density 100 -onehot pmux; opt_clean
techmap -map +/cmp2lut.v -D LUT_WIDTH=4
techmap -map +/cmp2softlogic.v
techmap -map +/mul2dsp.v {_MULTIPLIER}
chtype -set $mul t:$__soft_mul
opt_expr -fine; wreduce; opt_clean
alumacc; maccmap -unmap; opt -fast -full
techmap -map +/techmap.v -map estimate_rules.v
opt -fast
dfflegalize {_LEGAL_FLIP_FLOPS} -mince {packing.MIN_ENABLE_GROUP} -minsrst {packing.MIN_CLEAR_OR_LOAD_GROUP}
opt_expr -mux_bool; opt_merge; opt_clean
muxcover -mux4=299 -nopartial -nodecode
techmap -map estimate_rules.v t:$_MUX4_
abc -lut 4 -script +strash;dc2;dch;if,-a;mfs2;lutpack
opt_clean -purge
write_json netlist.json
"""


@dataclass(frozen=True)
class Usage:
    logic: int  # the LUTs, carry cells included, plus the flip-flops that cannot share a cell with their LUT
    luts: int
    flip_flops: int
    multipliers: int  # 18x18 blocks
    ram_blocks: int


@dataclass(frozen=True)
class Estimate(Usage):
    ram_ledger: dict[str, int]  # blocks by `Ram.name`
    parts: dict[str, Usage]  # by submodule path, each with all below it; a LUT goes with a register that it feeds

    def table(self, depth: int = 2) -> str:
        rows: list[tuple] = [("", "logic", "LUTs", "flip-flops", "multipliers", "M9K")]
        rows += [(path, *vars(use).values()) for path, use in self.parts.items() if path.count(".") <= depth]
        width = max(len(row[0]) for row in rows)
        lines = [row[0].ljust(width) + "".join(f"{value:>12}" for value in row[1:]) for row in rows]
        ledger = ", ".join(f"{name} {blocks}" for name, blocks in self.ram_ledger.items())
        return "\n".join([*lines, f"M9K ledger: {ledger or 'none'}"])

    __str__ = table


class _CountingPlatform:
    def get_ram(self, ram: Ram) -> Module:
        def m9k(block: Block) -> Instance:
            inputs = [block.write.data, *(Cat(port.address, port.enable) for port in (block.write, *block.reads))]
            return Instance("m9k", a_ledger=ram.name, i_A=Cat(inputs), o_Y=Cat(port.data for port in block.reads))

        return tile(ram, Tiling.of(ram, M9K), m9k)


def estimate(design: Elaboratable, ports: Iterable[Signal] | None = None) -> Estimate:
    """`design` is a component, or any elaboratable with a list of the signals that are its `ports`."""
    text = to_rtlil(design, platform=_CountingPlatform(), ports=ports)
    files = {name: Path(packing.__file__).with_name(name).read_text(encoding="utf-8") for name in _RULES}
    files |= {"design.il": _with_owners(text), "estimate.ys": _SCRIPT}
    netlist = yosys_result("script estimate.ys", files, "netlist.json", step="Estimating")
    return _count(Netlist(json.loads(netlist)["modules"]["top"]))


def _with_owners(text: str) -> str:
    """Name each cell's module in its `src` attribute, the one that Yosys carries through mapping."""

    def mark(module: re.Match[str]) -> str:
        return re.sub(r"(?m)^(?=  cell )", lambda _: f"  attribute \\src {json.dumps(module[1])}\n", module[0])

    return re.sub(r"(?ms)^module \\(\S+)$.*?^end$", mark, text)


def _owners(netlist: Netlist) -> dict[Cell, str]:
    owners = {}
    for cell in netlist.cells:
        paths = [path for path in cell.attributes.get("src", "").split("|") if path.split(".")[0] == "top"]
        if paths and cell.kind != "$lut":
            owners[cell] = max(paths, key=len)

    def drivers(cell: Cell) -> list[Cell]:
        return [netlist.driver[net] for net in cell.input_nets]

    def loads(cell: Cell) -> list[Cell]:
        return [load for net in cell.output_nets for load, _ in netlist.loads[net]]

    for neighbours in (drivers, loads):  # the second pass places the logic that feeds only ports
        waiting = deque(owners)
        while waiting:
            cell = waiting.popleft()
            for neighbour in neighbours(cell):
                if neighbour not in owners and neighbour is not netlist.outside:
                    owners[neighbour] = owners[cell]
                    waiting.append(neighbour)
    return owners


def _count(netlist: Netlist) -> Estimate:
    owners = _owners(netlist)

    def by_part(cells: list[Cell]) -> dict[str, list[Cell]]:
        parts = defaultdict(list)
        for cell in cells:
            names = owners.get(cell, "top").split(".")
            for depth in range(len(names)):
                parts[".".join(names[: depth + 1])].append(cell)
        return parts

    luts, flip_flops, lone = map(by_part, packing.pack_logic(netlist))
    multipliers, rams = by_part(netlist.of_kind("multiplier")), by_part(netlist.of_kind("m9k"))
    parts = {
        path: Usage(
            logic=len(luts[path]) + len(lone[path]),
            luts=len(luts[path]),
            flip_flops=len(flip_flops[path]),
            multipliers=packing.multiplier_blocks(multipliers[path]),
            ram_blocks=len(rams[path]),
        )
        for path in sorted({"top", *luts, *flip_flops, *multipliers, *rams})
    }
    ledger = Counter(block.attributes["ledger"].strip() for block in rams["top"])
    return Estimate(**vars(parts["top"]), ram_ledger=dict(sorted(ledger.items())), parts=parts)
