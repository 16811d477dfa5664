"""The clocks that a build needs, and the settings of a PLL that makes them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from amaranth import Signal, Value
from amaranth.hdl import IOValue

from boards.board import Board
from ffp import ov7670
from ffp.errors import FfpError
from hdl.build.pinout import oscillator_mhz

MIN_CLOCK_MHZ, MAX_CLOCK_MHZ = 10, 143  # the fastest is the SDRAM's limit
DVI_RATIO = 5  # a symbol's ten bits leave on both edges of this many clocks
SYSTEM = "system"

_SYSTEM_TOLERANCE = 1e-3
# 640x480 asks for 25.175 MHz, and monitors take the nearest that the usual oscillators give.
_VIDEO_MHZ, _VIDEO_TOLERANCE = (25, 25.2), 0.01


@dataclass(frozen=True)
class Clocks:
    """The system clock; the SDRAM's copy of it, `sdram_lag` of a period later; and those that the build may add."""

    oscillator_mhz: float
    mhz: float
    sdram_lag: float = 0
    camera_mhz: float | None = None  # the most; the PLL comes as near as it can
    video_mhz: float | None = None
    dvi_mhz: float | None = None

    @classmethod
    def of(cls, board: Board) -> "Clocks":
        if not MIN_CLOCK_MHZ <= board.clock_mhz <= MAX_CLOCK_MHZ:
            raise FfpError(f"the clock must be from {MIN_CLOCK_MHZ} to {MAX_CLOCK_MHZ} MHz, not {board.clock_mhz:g}")
        period = 1000 / board.clock_mhz
        if board.sdram and not -period < board.sdram_phase_ns <= 0:
            raise FfpError(
                f"the SDRAM's phase must be 0 or less than a period ({period:.3g} ns) before it, "
                f"not {board.sdram_phase_ns:g} ns"
            )
        oscillator = oscillator_mhz(board)
        video_mhz = _VIDEO_MHZ[oscillator % _VIDEO_MHZ[0] != 0] if board.has_video else None
        return cls(
            oscillator,
            board.clock_mhz,
            board.sdram_phase_ns / period % 1,
            ov7670.CLOCK_HZ / 1e6 if board.has_camera else None,
            video_mhz,
            DVI_RATIO * video_mhz if video_mhz and board.monitor == "dvi" else None,
        )

    @property
    def rates(self) -> dict[str, float]:
        """Of each clock that runs logic, by its name in a report."""
        rates = {SYSTEM: self.mhz, "camera": self.camera_mhz, "video": self.video_mhz, "dvi": self.dvi_mhz}
        return {name: mhz for name, mhz in rates.items() if mhz}

    def limits(self, timed: Sequence[tuple[float, float]]) -> dict[str, float]:
        """Each clock's Fmax, from a tool's pairs of a rate and its limit. Tools name clocks each in their own way."""
        limits: dict[str, float] = {}
        for mhz, limit in timed:
            distances = {name: abs(rate - mhz) for name, rate in self.rates.items()}
            for name in (name for name, distance in distances.items() if distance == min(distances.values())):
                limits[name] = min(limits.get(name, math.inf), math.floor(100 * limit) / 100)
        return limits


class Limits(NamedTuple):
    """What a family's PLL can do."""

    least_comparison_mhz: float
    vco_mhz: tuple[float, float]
    feedbacks: Sequence[int]
    outputs: Sequence[int]
    output_in_loop: bool = False  # the feedback is taken after the output's divider


class Dividers(NamedTuple):
    """The loop runs at the oscillator's rate x `feedback` / `reference`, and the clock at the VCO's / `output`."""

    reference: int
    feedback: int
    output: int
    vco_mhz: float


@dataclass(frozen=True, kw_only=True)
class Pll:
    """What is asked of a PLL: `clock` at `mhz`, and any of two more outputs.

    `shifted` is a copy of it, `lag` of a period later. `slow` is `clock` divided by `slow_ratio`, or if that is 0, the
    fastest clock that does not exceed `slow_mhz`.
    """

    oscillator: Value | IOValue
    oscillator_mhz: float
    mhz: float
    clock: Signal
    locked: Signal
    shifted: Signal | None = None
    lag: float = 0
    slow: Signal | None = None
    slow_ratio: int = 0
    slow_mhz: float = 0
    for_video: bool = False

    def dividers(self, limits: Limits) -> Dividers:
        """The nearest rate, then the fastest comparison, then the VCO nearest the middle of its range."""
        low, high = limits.vco_mhz
        references = range(1, max(int(self.oscillator_mhz // limits.least_comparison_mhz), 1) + 1)
        choices = []
        for reference, feedback, output in itertools.product(references, limits.feedbacks, limits.outputs):
            vco = self.oscillator_mhz * feedback / reference * (output if limits.output_in_loop else 1)
            if low <= vco <= high:
                error = round(abs(vco / output / self.mhz - 1), 9)
                choices.append((error, reference, abs(vco - (low + high) / 2), feedback, output, vco))
        if not choices:
            raise FfpError(f"the PLL cannot run from an oscillator of {self.oscillator_mhz:g} MHz")
        error, reference, _, feedback, output, vco = min(choices)
        if self.for_video and error > _VIDEO_TOLERANCE:
            raise FfpError(f"the PLL cannot make the monitor's clock from an oscillator of {self.oscillator_mhz:g} MHz")
        if not self.for_video and error > _SYSTEM_TOLERANCE:
            raise FfpError(f"the PLL cannot make {self.mhz:g} MHz: the nearest is --clock {vco / output:.5g}")
        return Dividers(reference, feedback, output, vco)

    def slow_divider(self, source_mhz: float, output: int) -> int:
        """What divides `source_mhz` into `slow`, given that `output` divides it into `clock`."""
        return output * self.slow_ratio or math.ceil(round(source_mhz / self.slow_mhz, 6))

    def outputs(self, vco_mhz: float, output: int) -> list[tuple[Signal, int, float]]:
        """For a PLL with a divider on each output: each clock, its divider and its lag."""
        outputs = [(self.clock, output, 0.0)]
        outputs += [(self.shifted, output, self.lag)] if self.shifted is not None else []
        return outputs + ([(self.slow, self.slow_divider(vco_mhz, output), 0)] if self.slow is not None else [])
