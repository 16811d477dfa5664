"""Signals recorded over a span of clocks, and their VCD file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from vcd import VCDWriter

from ffp.outputs import marked_kind, writing_result

_WRITER = "ffp-vision virtual board"
WAVEFORM_KIND = marked_kind("an earlier waveform", f"$version {_WRITER} $end".encode())


@dataclass(frozen=True, kw_only=True)
class Trace:
    """One signal's value on each clock. That of a signal of 64 bits or more is an array of Python integers."""

    values: np.ndarray
    width: int
    labels: Mapping[int, str] = field(default_factory=dict)  # of a state machine's states, or an enum's members

    def equals(self, label: str) -> np.ndarray:
        """Whether the signal had the value called `label`, on each clock."""
        return self.values == {name: value for value, name in self.labels.items()}[label]

    def counts(self) -> dict[int | str, int]:
        """The number of clocks on which the signal had each value."""
        values, counts = np.unique(self.values, return_counts=True)
        return {self.labels.get(int(value), int(value)): int(n) for value, n in zip(values, counts, strict=True)}


@dataclass(frozen=True, kw_only=True)
class Waveform:
    traces: Mapping[str, Trace]  # by hierarchical name
    first_clock: int  # counted from the board's power-up
    clock_hz: int

    @property
    def clocks(self) -> int:
        return len(next(iter(self.traces.values())).values)

    def save(self, path: str | Path) -> None:
        """Writes a VCD file, in which each clock begins with a rising edge of `clk`."""
        half_period = round(1e12 / self.clock_hz / 2)
        with (
            writing_result(Path(path), WAVEFORM_KIND) as partial,
            partial.open("w", encoding="utf-8") as file,
            VCDWriter(
                file, "1 ps", date="", version=_WRITER, init_timestamp=2 * half_period * self.first_clock
            ) as writer,
        ):
            clk = writer.register_var("top", "clk", "wire", 1)
            changes: list[list[tuple]] = [[] for _ in range(self.clocks)]
            for name, trace in self.traces.items():
                *scope, leaf = name.split(".")
                kind, size = ("string", None) if trace.labels else ("wire", trace.width)
                variable = writer.register_var(("top", *scope), leaf, kind, size)
                changed = np.flatnonzero(np.r_[True, trace.values[1:] != trace.values[:-1]])
                for clock, value in zip(changed.tolist(), trace.values[changed].tolist(), strict=True):
                    changes[clock].append((variable, trace.labels.get(value, str(value)) if trace.labels else value))
            for clock, changed_now in enumerate(changes, self.first_clock):
                for variable, value in ((clk, 1), *changed_now):
                    writer.change(variable, 2 * clock * half_period, value)
                writer.change(clk, (2 * clock + 1) * half_period, 0)
