"""Waiting for a pipeline whose inputs stand still."""

from amaranth import Module, Mux, Signal
from amaranth.hdl import ValueLike


def settled(m: Module, name: str, clocks: int, waiting: ValueLike) -> Signal:
    """High for one clock when `waiting` has been high for `clocks`. If it stays high, the next wait then begins.

    A frame has few faces and much time. So a state holds the inputs of some registers steady and waits for this,
    which takes less logic than passing valid flags along beside the values.
    """
    waited, over = Signal(range(clocks), name=f"{name}_clocks"), Signal(name=name)
    m.d.sync += [waited.eq(Mux(waiting & ~over, waited + 1, 0)), over.eq(waiting & ~over & (waited == clocks - 1))]
    return over
