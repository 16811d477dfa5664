"""Translates an Amaranth design with one clock into C++, whose entry point does one clock.

    void clock_edge(Ports &ports, const State &now, State &next, Memories &memories);

It sets the outputs in `ports` to their values before the edge. Registers are never copied back: the caller swaps `now`
and `next`.

Most of a design is idle most of the time, so each group of registers is a *block* with a function of its own. Before a
clock, `next` still holds what was computed two clocks ago. A block therefore runs only if a bit that it reads differs
from two clocks ago. That lets it rest even beside a bit that toggles.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from amaranth.hdl import Fragment, Value, _ir, _nir
from amaranth.lib import wiring

from sim.board.expressions import PRELUDE, WORD, Logic, Nets, Piece, Reader, word_type
from sim.board.partition import partition

_PARAMETERS = (
    "Ports &__restrict ports, const State &__restrict now, State &__restrict next, Memories &__restrict memories"
)
_INPUTS = 0  # the index of the cell that holds them

Readers = dict[Piece, dict[int, int]]  # for each piece, the bits that each block reads


def _braced(head: str, lines: Sequence[str]) -> str:
    return "\n".join([f"{head} {{", *lines, "};\n"])


def _name(piece: Piece) -> str:
    return f"r{piece[0]}_{piece[1]}"


class _Block(Logic):
    """The function that finds the next values of some `registers`, and writes the memories that they read."""

    def __init__(self, netlist: Any, number: int, registers: Sequence[Piece]) -> None:
        super().__init__(netlist)
        self.number = number
        self.registers = {piece: self._temporary(self.next_value(*piece)) for piece in registers}
        self._writes = [write for memory in sorted(self.memories) for write in self.writes(memory)]

    def source(self, readers: Readers) -> str:
        lines = [*self.body, *_store(self.registers, "next.due", readers)]
        word, bit = divmod(self.number, WORD)
        wake = ", ".join(f"next.{flags}[{word}] |= 1ull << {bit}" for flags in ("due", "due_later"))
        # These go last, so that every read sees the old word.
        lines += [
            f"if ({enable} && {place} != {value}) {place} = {value}, {wake};" for enable, place, value in self._writes
        ]
        return _braced(f"static void block{self.number}({_PARAMETERS})", lines)


def _store(values: Mapping[Piece, str], due: str, readers: Readers) -> Iterator[str]:
    """Statements that put `values` in `next`, and flag in `due` each block that reads a bit which that changes."""
    groups: dict[tuple[int, ...], list[str]] = defaultdict(list)  # pieces that wake the same blocks share one test
    for piece, value in values.items():
        name, all_bits = f"{_name(piece)}_change", (1 << piece[2] - piece[1]) - 1
        yield f"const u64 {name} = next.{_name(piece)} ^ {value}; next.{_name(piece)} = {value};"
        by_bits = defaultdict(list)
        for block, bits in readers[piece].items():
            by_bits[bits].append(block)
        for bits, blocks in by_bits.items():
            groups[tuple(sorted(blocks))].append(name if bits == all_bits else f"({name} & {bits:#x}ull)")
    words: dict[int, list[str]] = defaultdict(list)
    for group, terms in groups.items():
        for word in sorted({block // WORD for block in group}):
            flags = sum(1 << block % WORD for block in group if block // WORD == word)
            words[word].append(f"(-u64(({' | '.join(terms)}) != 0) & {flags:#x}ull)")
    for word, terms in words.items():
        yield f"{due}[{word}] |= {' | '.join(terms)};"


class Translation:
    """The C++ `source` of a component. Each of its ports, of at most 64 bits, is a member of `Ports`.

    A port is named by its path, joined with `__`. Logic on which no output depends is left out.
    """

    def __init__(self, component: wiring.Component) -> None:
        members = component.signature.flatten(component)
        ports = {"__".join(map(str, path)): (Value.cast(value), None) for path, _, value in members}
        self.design = Fragment.get(component, None).prepare(ports=ports, hierarchy=("top",))
        self.netlist = _ir.build_netlist(self.design)
        groups = [[], *partition(self.netlist)]  # the first block has only the outputs
        self.blocks = blocks = [_Block(self.netlist, number, group) for number, group in enumerate(groups)]
        for name, nets in self.netlist.top.ports_o.items():
            blocks[0].body.append(f"next.outputs.{name} = {blocks[0].value(nets)};")
        self._registers = {piece for block in blocks for piece in block.registers}
        readers: Readers = defaultdict(dict)
        for block in blocks:
            for piece, bits in block.reads.items():
                readers[piece][block.number] = bits
        inputs = {piece: f"ports.{blocks[0].input_at(piece[1])}" for piece in readers if piece[0] == _INPUTS}
        self._declarations = self._declare(inputs)
        memories = _braced("struct Memories", [memory for block in blocks for memory in block.memories.values()])
        functions = "".join(block.source(readers) for block in blocks)
        self.source = self._declarations + memories + functions + self._clock_edge(inputs, readers)
        self._trial = Reader(self.netlist, self._registers)

    def _all_due(self) -> list[int]:
        count = len(self.blocks)
        return [(1 << min(count - first, WORD)) - 1 for first in range(0, count, WORD)]

    def _declare(self, inputs: Mapping[Piece, str]) -> str:
        """The state also has the flags of the blocks that are due on its clock and on the one after, and the ports."""
        top, due = self.netlist.top, self._all_due()
        every_block = ", ".join(f"{flags:#x}ull" for flags in due)
        state = [f"u64 {name}[{len(due)}] = {{{every_block}}};" for name in ("due", "due_later")]
        state += [f"u64 {_name(piece)} = 0;" for piece in inputs]
        for index, low, high in (piece for block in self.blocks for piece in block.registers):
            cell = self.netlist.cells[index]
            init = cell.init >> low & (1 << high - low) - 1 if isinstance(cell, _nir.FlipFlop) else 0
            state.append(f"{word_type(high - low)} {_name((index, low, high))} = {init}ull;")
        outputs = _braced("struct Outputs", [f"u64 {name} = 0;" for name in top.ports_o])
        ports = _braced("struct Ports : Outputs", [f"u64 {name} = 0;" for name in top.ports_i])
        return PRELUDE + outputs + ports + _braced("struct State", ["Outputs outputs;", *state])

    def _clock_edge(self, inputs: Mapping[Piece, str], readers: Readers) -> str:
        words = range(len(self._all_due()))
        functions = ", ".join(f"block{block.number}" for block in self.blocks)
        lines = [
            f"static void (*const blocks[])({_PARAMETERS}) = {{{functions}}};",
            f"u64 due[] = {{{', '.join(f'now.due[{word}]' for word in words)}}};",
            *(f"next.due[{word}] = now.due_later[{word}], next.due_later[{word}] = 0;" for word in words),
            *_store(inputs, "due", readers),
            *(
                f"for (u64 left = due[{word}]; left; left &= left - 1) "
                f"blocks[{word * WORD} + __builtin_ctzll(left)](ports, now, next, memories);"
                for word in words
            ),
            "static_cast<Outputs &>(ports) = next.outputs;",
        ]
        return _braced(f"static inline void clock_edge({_PARAMETERS})", lines)

    def can_read(self, nets: Nets) -> bool:
        try:
            self._trial.any_word(nets)
        except NotImplementedError:
            return False
        return True

    def samplers(self, **functions: Sequence[Nets]) -> str:
        """C++ with the `Ports` and `State` of `source`, and functions that each store the values of a list of nets."""
        source = self._declarations
        for name, values in functions.items():
            reader = Reader(self.netlist, self._registers)
            for place, nets in enumerate(values):
                reader.body.append(f"out[{place}] = {reader.any_word(nets)};")
            source += _braced(f"static void {name}(const Ports &ports, const State &now, u64 *out)", reader.body)
        return source


def to_cxx(component: wiring.Component) -> str:
    return Translation(component).source
