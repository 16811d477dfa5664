"""Loop counters, and the address walks that are nested from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Const, Module, Mux, Signal

from hdl.pipeline import delayed


def loop(m: Module, length: Any, *, step: Any, restart: Any, first: Any = None) -> Signal:
    """A counter whose sign bit marks its last turn. Lengths are less COUNT_OFFSET; `first` is that after a restart."""
    counter = Signal(length.shape(), name="turns", reset_less=True)
    reload = length if first is None else Mux(restart, first, length)
    with m.If(step | restart):
        m.d.sync += counter.eq(Mux(restart | counter[-1], reload, (counter - 1)[: len(counter)].as_signed()))
    return counter


@dataclass(frozen=True)
class Level:
    """One loop of a walk. With a `period`, every so many of its moves is a `wrap` instead."""

    length: Any
    move: Any
    wrap: Any = None
    period: Any = None
    phase: Any = None

    @classmethod
    def of(cls, instruction: Any, name: str, *, phased: bool = False) -> "Level":
        fields = [instruction[f"{name}{suffix}"] for suffix in ("s", "_move", "_wrap", "_period")]
        return cls(*fields, instruction[f"{name}_phase"] if phased else None)  # type: ignore[call-arg]


@dataclass(frozen=True)
class Nest:
    counters: list[Signal]
    last: Any  # whether every loop is on its last turn
    move: Signal  # from the previous clock's turn to the next


def nest(m: Module, levels: Sequence[Level], *, step: Any, restart: Any) -> Nest:
    """Counts through `levels`, innermost first, and starts again after the last turn."""
    counters, moves, inside_last = [], [], Const(1)
    for level in levels:
        turn = step & inside_last
        counter = loop(m, level.length, step=turn, restart=restart)
        move = level.move
        if level.period is not None:
            phase = loop(m, level.period, step=turn, restart=restart | turn & counter[-1], first=level.phase)
            move = Mux(phase[-1], level.wrap, move)
        counters.append(counter)
        moves.append(move)
        inside_last &= counter[-1]
    chosen = moves[-1]
    for counter, move in zip(counters[-2::-1], moves[-2::-1], strict=True):
        chosen = Mux(counter[-1], chosen, move)
    return Nest(counters, inside_last, delayed(m, chosen))


def run_of(m: Module, start: Any, length: Any) -> Signal:
    """High for `length` + COUNT_OFFSET clocks after each `start`."""
    running = Signal()
    counter = loop(m, length, step=running, restart=start)
    m.d.sync += running.eq(start | running & ~counter[-1])
    return running
