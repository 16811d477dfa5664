"""Records a virtual board's signals, through a small library that reads the registers of the board's own."""

import ctypes
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ffp.errors import FfpError, require_range
from sim.board.compiler import library_of, library_path
from sim.board.cxx import Translation
from sim.board.expressions import WORD
from sim.board.harness import Harness
from sim.board.signals import matching, named_signals
from sim.board.waveform import Trace, Waveform

PROBE = Path(__file__).with_name("probe.cc")
MAX_WORDS = 1 << 26  # of all samples together: 512 MB


class _Recording(ctypes.Structure):
    _fields_ = (
        ("samples", ctypes.c_void_p),
        *((name, ctypes.c_uint64) for name in ("words", "armed", "skip", "count", "room")),
    )


class Signals:
    """The signals that can be recorded from the board whose `library` was compiled from a harness like this one."""

    def __init__(self, harness: Harness, library: Path) -> None:
        self.translation = translation = Translation(harness)
        if library_path(translation.source) != library:
            raise FfpError("the gateware's source has changed since this virtual board was made: start again")
        self.fields = named_signals(translation.design, translation.netlist, harness.design)

    def names(self, patterns: Sequence[str]) -> list[str]:
        """Those that match any of `patterns`, without the ones that were optimised away."""
        chosen: dict[str, None] = {}
        for pattern in patterns:
            found = matching(pattern, list(self.fields))
            if not (kept := [name for name in found if self.translation.can_read(self.fields[name].value)]):
                raise FfpError(f"{pattern} has no effect on any pin of this build, so it is not simulated")
            chosen |= dict.fromkeys(kept)
        return list(chosen)


class Recording:
    """Samples `patterns` on `clocks` clocks, beginning `start` clocks after `trigger` is first not zero."""

    def __init__(self, signals: Signals, patterns: Sequence[str], trigger: str | None, start: int, clocks: int) -> None:
        require_range("a recording's start", start, 0, 1 << 62)
        require_range("a recording's number of clocks", clocks, 1, MAX_WORDS)
        if not patterns:
            raise FfpError("name at least one signal to record")
        self._fields = {name: signals.fields[name] for name in signals.names(patterns)}
        triggers = signals.names([trigger]) if trigger else []
        if len(triggers) > 1:
            raise FfpError(f"the trigger must be one signal, but {trigger} also gives {' and '.join(triggers[:2])}")
        words = [
            field.value[low : low + WORD] for field in self._fields.values() for low in range(0, len(field.value), WORD)
        ]
        if len(words) * clocks > MAX_WORDS:
            raise FfpError(
                f"{len(self._fields):,} signals can be recorded for {MAX_WORDS // len(words):,} clocks, "
                f"not {clocks:,}: name fewer signals or fewer clocks"
            )
        levels = [signals.fields[name].value for name in triggers]
        source = signals.translation.samplers(sample=words, trigger=levels)
        self._library = ctypes.CDLL(str(library_of(source, PROBE)))
        self._samples = np.empty((clocks, len(words)), np.uint64)
        self._state = _Recording(self._samples.ctypes.data, len(words), bool(trigger), start, 0, clocks)
        self._trigger, self._start = trigger, start
        self.callback = ctypes.cast(self._library.probe_clock, ctypes.c_void_p).value
        self.address = ctypes.addressof(self._state)
        self._waveform: Waveform | None = None

    @property
    def full(self) -> bool:
        return self._state.count == self._state.room

    @property
    def waveform(self) -> Waveform:
        """What was recorded. It is shorter than asked if the board stopped first."""
        if self._waveform:
            return self._waveform
        if self._state.armed:
            raise FfpError(f"nothing was recorded, since the trigger {self._trigger} stayed at zero")
        if not self._state.count:
            ran = self._start - self._state.skip
            since = " after the trigger" if self._trigger else ""
            raise FfpError(f"nothing was recorded: the start is at {self._start:,} clocks, and only {ran:,} ran{since}")
        raise FfpError("the recording is still going on: read its waveform after the `with` block")

    def finish(self, next_clock: int, clock_hz: int) -> None:
        """The last sample was taken on the clock before `next_clock`."""
        if not (count := self._state.count):
            return
        columns, traces = iter(self._samples[:count].T), {}
        for name, field in self._fields.items():
            width = len(field.value)
            words = [next(columns) for _ in range(0, width, WORD)]
            traces[name] = Trace(
                values=_numbers(words, width, field.signed), width=width, labels=field.enum_variants or {}
            )
        self._waveform = Waveform(traces=traces, first_clock=next_clock - count, clock_hz=clock_hz)


def _numbers(words: list[np.ndarray], width: int, signed: bool) -> np.ndarray:
    if width < WORD:
        values = words[0].view(np.int64)
    else:
        values = np.sum([word.astype(object) << WORD * place for place, word in enumerate(words)], axis=0)
    return values - (values >> width - 1 << width) if signed else values
