"""Translates the logic of an Amaranth netlist into straight-line C++ on machine words."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any

from amaranth.hdl import _nir

WORD = 64
Nets = Sequence[Any]
Piece = tuple[int, int, int]  # at most a word of a cell's output: the cell's index, the lowest bit, and the end

PRELUDE = """\
#include <cstdint>
#include <initializer_list>
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t s64;
static inline s64 extend(u64 value, int bits) { return s64(value << (64 - bits)) >> (64 - bits); }
static inline u64 word_at(std::initializer_list<u64> words, u64 fill, s64 index) {
    return index < 0 ? 0 : u64(index) < words.size() ? words.begin()[index] : fill;
}
// 64 bits from bit `at` of a number that has zeros below `words` and `fill` above.
static inline u64 bits_at(std::initializer_list<u64> words, u64 fill, s64 at) {
    return word_at(words, fill, at >> 6) >> (at & 63) | word_at(words, fill, (at >> 6) + 1) << 1 << (~at & 63);
}
"""
_BITWISE = {"&": "{} & {}", "|": "{} | {}", "^": "{} ^ {}", "~": "~{}"}
_FROM_LOW_BITS = {("+", 2): "{} + {}", ("-", 2): "{} - {}", ("*", 2): "{} * {}", ("-", 1): "-{}"}
_DIVISIONS = {"u//": "/", "u%": "%"}


def _mask(bits: int) -> str:
    return f"{(1 << bits) - 1:#x}ull"


def word_type(bits: int) -> str:
    return "u32" if bits <= 32 else "u64"


def unsupported(cell: Any, what: str) -> NotImplementedError:
    return NotImplementedError(f"the virtual board cannot simulate {what}, as at {cell.src_loc}")


def _runs(nets: Nets) -> Iterator[tuple[int, int, bool]]:
    """(start, length, repeated) for each stretch of a cell's consecutive bits, or of copies of one bit."""
    start = 0
    while start < len(nets):
        first, end = nets[start], start + 1
        step = int(end < len(nets) and nets[end] != first)
        while first.is_cell and end < len(nets) and nets[end] == first + step * (end - start):
            end += 1
        if first.is_cell:
            yield start, end - start, not step
        start = end


class Logic:
    """The `body` of one C++ function, which computes values from the registers in `now` and the inputs in `ports`.

    Each cell's output is cut into pieces of at most a word. A piece is emitted when first needed, if ever. `reads` has
    the bits that the body uses of each piece of a register or an input, and `memories` declares those that it reads.
    """

    def __init__(self, netlist: Any) -> None:
        self.netlist, self.cells = netlist, netlist.cells
        self.body: list[str] = []
        self.reads: dict[Piece, int] = defaultdict(int)
        self.memories: dict[int, str] = {}
        self._cuts: dict[int, list[int]] = {}
        self._pieces: dict[tuple[int, int], str | None] = {}
        self._temporaries: dict[str, str] = {}
        self._clock = _nir.Net.from_cell(0, netlist.top.ports_i.get("clk", (2,))[0])

    def input_at(self, low: int) -> str:
        return next(name for name, (start, width) in self.netlist.top.ports_i.items() if start == low and width)

    def _temporary(self, expression: str) -> str:
        if re.fullmatch(r"\w+", expression):
            return expression
        if expression not in self._temporaries:
            name = self._temporaries[expression] = f"t{len(self._temporaries)}"
            self.body.append(f"const u64 {name} = {expression};")
        return self._temporaries[expression]

    def _cuts_of(self, index: int) -> list[int]:
        """Cutting at each assignment's ends keeps a structure's fields apart, so that one may depend on another."""
        if index not in self._cuts:
            cell = self.cells[index]
            if isinstance(cell, _nir.Top):
                cuts = {end for start, width in cell.ports_i.values() for end in (start, start + width)}
            else:
                width = len(cell.output_nets(index))
                cuts = {0, width}
                if isinstance(cell, _nir.PriorityMatch):
                    cuts |= set(range(width))
                elif isinstance(cell, _nir.AssignmentList):
                    cuts |= {min(end, width) for it in cell.assignments for end in (it.start, it.start + len(it.value))}
                elif isinstance(cell, _nir.FlipFlop) and width > WORD:
                    cuts |= {start for start, _, _ in _runs(cell.data)}
            ends = sorted(cuts)
            self._cuts[index] = [at for low, high in pairwise(ends) for at in range(low, high, WORD)] + ends[-1:]
        return self._cuts[index]

    def _slice(self, index: int, start: int, length: int) -> Iterator[tuple[str, int]]:
        """Expressions for these bits of a cell's output, each with its place among them."""
        cuts = self._cuts_of(index)
        for low, high in pairwise(cuts[bisect_right(cuts, start) - 1 :]):
            first, last = max(low, start), min(high, start + length)
            if first >= last:
                return
            term = self._piece(index, low, high)
            if isinstance(self.cells[index], _nir.Top | _nir.FlipFlop | _nir.SyncReadPort):
                self.reads[index, low, high] |= (1 << last - first) - 1 << first - low
            term = f"({term} >> {first - low})" if first > low else term
            yield f"({term} & {_mask(last - first)})" if last < high else term, first - start

    def value(self, nets: Nets) -> str:
        """A name or a number for at most a word of nets."""
        if len(nets) > WORD:
            raise NotImplementedError(f"the virtual board cannot take {len(nets)} bits as one number")
        terms = []
        for start, length, repeated in _runs(nets):
            for term, place in self._slice(nets[start].cell, nets[start].bit, 1 if repeated else length):
                term = f"(-{term} & {_mask(length)})" if repeated and length > 1 else term
                terms.append(f"{term} << {start + place}" if start + place else term)
        constant = sum(1 << place for place, net in enumerate(nets) if net == 1)
        return self._temporary(" | ".join(terms + [f"{constant}ull"] * (constant > 0 or not terms)))

    def words(self, nets: Nets) -> list[str]:
        return [self.value(nets[low : low + WORD]) for low in range(0, max(len(nets), 1), WORD)]

    def _signed(self, nets: Nets) -> str:
        return f"extend({self.value(nets)}, {len(nets)})" if nets else "0"

    def _piece(self, index: int, low: int, high: int) -> str:
        if (index, low) not in self._pieces:
            self._pieces[index, low] = None
            self._pieces[index, low] = self._temporary(self._compute(index, low, high))
        if (name := self._pieces[index, low]) is None:
            raise unsupported(self.cells[index], "a value that depends on other bits of itself")
        return name

    def _compute(self, index: int, low: int, high: int) -> str:
        match cell := self.cells[index]:
            case _nir.Top():
                return f"ports.{self.input_at(low)} & {_mask(high - low)}"
            case _nir.FlipFlop() | _nir.SyncReadPort():
                return f"now.r{index}_{low}"
            case _nir.Operator():
                return self._operator(cell, low, high)
            case _nir.Part():
                at = f"{self.value(cell.offset)} * {cell.stride} + {low}"
                return f"{self._shifted(cell.value, cell.value_signed, at)} & {_mask(high - low)}"
            case _nir.Matches():
                return " | ".join(self._matches(cell.value, pattern) for pattern in cell.patterns) or "0ull"
            case _nir.PriorityMatch():
                earlier = [net for net in cell.inputs[:low] if not self._exclusive(net, cell.inputs[low])]
                terms = [self.value([cell.en]), self.value([cell.inputs[low]])]
                return " & ".join(terms + [f"~{self.value([net])}" for net in earlier])
            case _nir.AssignmentList():
                return self._assigned(cell, low, high)
        raise unsupported(cell, type(cell).__name__)

    def _matches(self, nets: Nets, pattern: str) -> str:
        cared = [(net, int(bit)) for net, bit in zip(nets, reversed(pattern), strict=True) if bit != "-"]
        wanted = self.words(_nir.Value(_nir.Net.from_const(bit) for _, bit in cared))
        words = self.words([net for net, _ in cared])
        return "(" + " & ".join(f"u64({word} == {want})" for word, want in zip(words, wanted, strict=True)) + ")"

    def _exclusive(self, one: Any, other: Any) -> bool:
        """Whether two cases of a switch can never both match."""
        if not (one.is_cell and other.is_cell):
            return False
        first, second = self.cells[one.cell], self.cells[other.cell]
        return (
            isinstance(first, _nir.Matches)
            and isinstance(second, _nir.Matches)
            and first.value == second.value
            and all({"0", "1"} in map(set, zip(a, b, strict=True)) for a in first.patterns for b in second.patterns)
        )

    def _assigned(self, cell: Any, low: int, high: int) -> str:
        result = self.value(cell.default[low:high])
        for it in cell.assignments:
            if it.start <= low < it.start + len(it.value):
                value = self.value(it.value[low - it.start : high - it.start])
                result = self._temporary(f"{self.value([it.cond])} ? {value} : {result}")
        return result

    def _shifted(self, nets: Nets, signed: bool, at: str) -> str:
        """A word from bit `at` of `nets`, which may lie past either end."""
        sign = nets[-1] if signed and nets else _nir.Net.from_const(0)
        words = self.words([*nets, *[sign] * (-len(nets) % WORD)])
        return f"bits_at({{{', '.join(words)}}}, -{self.value([sign])}, {at})"

    def _operator(self, cell: Any, low: int, high: int) -> str:
        name, inputs, mask = cell.operator, cell.inputs, _mask(high - low)
        if name == "m":
            return "{} ? {} : {}".format(self.value(inputs[0]), *(self.value(nets[low:high]) for nets in inputs[1:]))
        if name in _BITWISE:
            return f"({_BITWISE[name].format(*(self.value(nets[low:high]) for nets in inputs))}) & {mask}"
        if (name, len(inputs)) in _FROM_LOW_BITS and low == 0:
            return f"({_FROM_LOW_BITS[name, len(inputs)].format(*(self.value(it[:high]) for it in inputs))}) & {mask}"
        if name in ("<<", "u>>", "s>>") and len(inputs[1]) < WORD:
            at = f"{low} {'-' if name == '<<' else '+'} {self.value(inputs[1])}"
            return f"{self._shifted(inputs[0], name == 's>>', at)} & {mask}"
        if name in ("b", "r|"):
            return f"({' | '.join(self.words(inputs[0]))}) != 0"
        if name == "r&":
            return self._matches(inputs[0], "1" * len(inputs[0]))
        if name == "r^":
            return f"__builtin_parityll({' ^ '.join(self.words(inputs[0]))})"
        if name in ("==", "!="):
            pairs = zip(*map(self.words, inputs), strict=True)
            return f"({' | '.join(f'({left} ^ {right})' for left, right in pairs)}) {name} 0"
        if len(inputs[0]) <= WORD and name[1:] in ("<", ">", "<=", ">="):
            return f" {name[1:]} ".join(map(self._signed if name[0] == "s" else self.value, inputs))
        if len(inputs[0]) <= WORD and name in _DIVISIONS:
            left, right = map(self.value, inputs)
            return f"{right} ? {left} {_DIVISIONS[name]} {right} : 0"
        raise unsupported(cell, f"the operator {name} on {len(inputs[0])} bits")

    def _check_clock(self, cell: Any) -> None:
        if cell.clk != self._clock or cell.clk_edge != "pos" or getattr(cell, "arst", 0):
            raise unsupported(cell, "a second clock, a falling edge or an asynchronous reset")

    def next_value(self, index: int, low: int, high: int) -> str:
        cell = self.cells[index]
        self._check_clock(cell)
        if isinstance(cell, _nir.FlipFlop):
            return self.value(cell.data[low:high])
        if cell.transparent_for:
            raise unsupported(cell, "a transparent read port")
        held = self.value([_nir.Net.from_cell(index, bit) for bit in range(low, high)])
        return f"{self.value([cell.en])} ? {self._memory_word(cell, low)} : {held}"

    def _memory_word(self, port: Any, low: int) -> str:
        """A memory has a word for every address, so that one past its depth does no harm."""
        memory = self.cells[port.memory]
        if port.memory not in self.memories:
            init = memory.init[: max((at + 1 for at, word in enumerate(memory.init) if word), default=0)]
            self.memories[port.memory] = " ".join(
                f"{word_type(memory.width - at)} m{port.memory}_{at}[{1 << len(port.addr)}] = "
                f"{{{', '.join(f'{word >> at & (1 << min(WORD, memory.width - at)) - 1}u' for word in init)}}};"
                for at in range(0, memory.width, WORD)
            )
        return f"memories.m{port.memory}_{low}[{self.value(port.addr)}]"

    def writes(self, memory: int) -> Iterator[tuple[str, str, str]]:
        """The enable, the place and the value of each word that may be written to this memory."""
        for port in self.cells:
            if isinstance(port, _nir.SyncWritePort) and port.memory == memory:
                self._check_clock(port)
                if len(set(port.en)) > 1:
                    raise unsupported(port, "byte enables")
                for number, word in enumerate(self.words(port.data)):
                    yield self.value(port.en[:1]), self._memory_word(port, number * WORD), word


class Reader(Logic):
    """Computes signals from the `registers` that a simulation keeps, and adds none of its own."""

    def __init__(self, netlist: Any, registers: Collection[Piece]) -> None:
        super().__init__(netlist)
        self._registers = registers

    def _compute(self, index: int, low: int, high: int) -> str:
        try:
            holds_state = isinstance(self.cells[index], _nir.FlipFlop | _nir.SyncReadPort)
            if holds_state and (index, low, high) not in self._registers:
                raise unsupported(self.cells[index], "a register that no output depends on")
            return super()._compute(index, low, high)
        except NotImplementedError:
            del self._pieces[index, low]  # or the next signal that needs it would take it for a loop
            raise

    def any_word(self, nets: Nets) -> str:
        """The nets' value or, if they are more than a word, a number that is zero only if they all are."""
        return " | ".join(self.words(nets))
