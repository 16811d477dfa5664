"""Divides a design's registers into groups that tend to rest at the same time. Any division simulates correctly."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from amaranth.hdl import _nir

from sim.board.expressions import Logic, Piece

_RESTLESS_BITS = 0b11  # of a counter: what reads only its higher bits rests most of the time


class _Tracer(Logic):
    """Finds the bits of registers and inputs that each register's next value is made from."""

    def __init__(self, netlist: Any) -> None:
        super().__init__(netlist)
        self._reads_of: dict[tuple[int, int], dict[Piece, int]] = {}

    def sources(self, register: Piece) -> dict[Piece, int]:
        self.reads = defaultdict(int)
        self.next_value(*register)
        if isinstance(cell := self.cells[register[0]], _nir.SyncReadPort):
            list(self.writes(cell.memory))
        return self.reads

    def _piece(self, index: int, low: int, high: int) -> str:
        outer, self.reads = self.reads, defaultdict(int)
        name = super()._piece(index, low, high)
        for piece, bits in self._reads_of.setdefault((index, low), self.reads).items():
            outer[piece] |= bits
        self.reads = outer
        return name


def _counts(netlist: Any, register: Piece) -> bool:
    """Whether one of the register's possible next values is itself plus or minus a small step."""
    own, cell = _nir.Net.from_cell(*register[:2]), netlist.cells[register[0]]
    choices, seen = [cell.data[register[1]]] if isinstance(cell, _nir.FlipFlop) else [], set()
    while choices:
        if not (net := choices.pop()).is_cell or net in seen:
            continue
        seen.add(net)
        match cell := netlist.cells[net.cell]:
            case _nir.AssignmentList():
                assigned = (it for it in cell.assignments if 0 <= net.bit - it.start < len(it.value))
                choices += [cell.default[net.bit], *(it.value[net.bit - it.start] for it in assigned)]
            case _nir.Operator(operator="m"):
                choices += [nets[net.bit] for nets in cell.inputs[1:]]
            case _nir.Operator(operator="+" | "-") if cell.inputs[0][net.bit] == own:
                if all(step[1:].is_const for step in cell.inputs[1:]):
                    return True
    return False


def partition(netlist: Any) -> list[list[Piece]]:
    """The registers on which the outputs depend, in groups. A memory's read ports are always in the same one.

    A module is mostly busy or idle as a whole, but for its counters, which often run on. So it has a group for the
    registers that follow each set of counters, and one for the rest.
    """
    tracer = _Tracer(netlist)
    for nets in netlist.top.ports_o.values():
        tracer.value(nets)
    sources: dict[Piece, dict[Piece, int]] = {}
    waiting = list(tracer.reads)
    while waiting:
        if (piece := waiting.pop())[0] and piece not in sources:
            sources[piece] = tracer.sources(piece)
            waiting += sources[piece]

    counters = {piece for piece in sources if _counts(netlist, piece)}
    groups: dict[Hashable, list[Piece]] = defaultdict(list)
    for piece in sorted(sources):
        cell = netlist.cells[piece[0]]
        follows = frozenset(it for it, bits in sources[piece].items() if it in counters and bits & _RESTLESS_BITS)
        groups[cell.module_idx, follows if isinstance(cell, _nir.FlipFlop) else cell.memory].append(piece)
    return list(groups.values())
