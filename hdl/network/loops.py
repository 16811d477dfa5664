"""Loop counters, and the address walks that are nested from them.

A counter counts down, and its sign bit marks the loop's last iteration, so that no comparison is needed. For that, a
loop of n iterations is given the length n - COUNT_OFFSET.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data

from hdl.pipeline import register


def loop(m: Module, name: str, length: Value, *, step: Value, restart: Value, first: Value | None = None) -> Signal:
    """A counter that moves on each `step`, and reloads after its last iteration or on `restart`.

    `first`, if given, is the length of the pass that follows a restart.
    """
    counter = Signal(length.shape(), name=name, reset_less=True)
    reload = length if first is None else Mux(restart, first, length)
    with m.If(step | restart):
        m.d.sync += counter.eq(Mux(restart | counter[-1], reload, (counter - 1)[: len(counter)].as_signed()))
    return counter


@dataclass(frozen=True)
class Level:
    """One loop of a walk, and how far the address moves from one of its iterations to the next.

    With a `period`, every so many moves is a `wrap` instead, which is how a stride's phases are interleaved. `phase`
    is then the length of the first period.
    """

    name: str
    length: Value
    move: Value
    wrap: Value | None = None
    period: Value | None = None
    phase: Value | None = None

    @classmethod
    def of(cls, instruction: data.View, name: str, *, phased: bool = False) -> "Level":
        """The loop that the instruction's fields `name`s, `name`_move and so on describe."""
        length, move, wrap, period = (instruction[f"{name}{suffix}"] for suffix in ("s", "_move", "_wrap", "_period"))
        return cls(name, length, move, wrap, period, instruction[f"{name}_phase"] if phased else None)


@dataclass(frozen=True)
class Nest:
    counters: list[Signal]  # innermost first
    last: Value  # whether every loop is on its last iteration
    move: Signal  # a clock after an iteration: how far the address moves from it to the next


def nest(m: Module, name: str, levels: Sequence[Level], *, step: Value, restart: Value) -> Nest:
    """Counts through `levels`, innermost first, an iteration on each `step`. After the last it starts again."""
    counters, moves, inner_loops_end = [], [], Const(1)
    for level in levels:
        advance = step & inner_loops_end
        counter = loop(m, f"{level.name}s_left", level.length, step=advance, restart=restart)
        move = level.move
        if level.period is not None:
            new_pass = restart | advance & counter[-1]
            phase = loop(m, f"{level.name}_phase", level.period, step=advance, restart=new_pass, first=level.phase)
            move = Mux(phase[-1], level.wrap, move)
        counters.append(counter)
        moves.append(move)
        inner_loops_end &= counter[-1]

    # The move is that of the innermost loop that has not ended.
    chosen = moves[-1]
    for counter, move in zip(counters[-2::-1], moves[-2::-1], strict=True):
        chosen = Mux(counter[-1], chosen, move)
    return Nest(counters, inner_loops_end, register(m, f"{name}_move", chosen))


def burst(m: Module, name: str, start: Value, length: Value) -> Signal:
    """A flag that rises on the clock after each `start`, and stays high for `length` + COUNT_OFFSET clocks."""
    running = Signal(name=name)
    counter = loop(m, f"{name}_left", length, step=running, restart=start)
    m.d.sync += running.eq(start | running & ~counter[-1])
    return running
