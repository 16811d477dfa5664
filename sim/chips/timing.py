"""Measures the time since an event, for the models that check a chip's timing."""

from typing import Any

from amaranth import Module, Signal, Value


def within(m: Module, event: Any, clocks: int) -> Value:
    """True from the clock after `event` until `clocks` have passed since it."""
    left, running = Signal(range(clocks + 1)), Signal()  # the flag spares a simulator from following every count
    with m.If(event):
        m.d.sync += [left.eq(clocks - 1), running.eq(clocks > 1)]
    with m.Elif(running):
        m.d.sync += [left.eq(left - 1), running.eq(left != 1)]
    return running
