"""Where the Haar detector's cycles go, by counting its own signals on the virtual board."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from tqdm import tqdm

from bench.data import speed_frames
from bench.gateware import MismatchError, rosetta_levels
from boards import load_board
from ffp import frame_store, wire
from ffp.haar.cascade import Cascade
from ffp.haar.levels import Level, pyramid_levels
from ffp.haar.plan import scan_passes
from ffp.haar.program import compile_cascade
from ffp.haar.scan import scan, sorted_hits
from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from hdl.design import design_for
from hdl.haar import HaarCore
from hdl.pipeline import register
from hdl.system import System
from host.devices.board.link import Link
from sim.board.virtual_board import VirtualBoard

# Each clock of a job is shared out among these, lane by lane.
USES = (
    "First stage, on windows",
    "First stage, in empty lanes",
    "Later stages, on windows",
    "Later stages, in empty lanes",
    "Stalled by a write of the integral image",
    "Waiting for the cascade's entries",
    "Waiting for the scaler",
    "Shifting windows with the lanes idle",
    "Reading out hits",
)
_COUNTER = np.dtype("<u8")


class CountingCore(wiring.Component):
    """The detector, with a counter of lane-clocks for each of USES. The counters follow the hits in a job's result."""

    def __init__(self, core: HaarCore) -> None:
        self.core = core
        super().__init__(dict(core.signature.members))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        for inner, outer in zip([*core.memory, core.scratch], [*self.memory, self.scratch], strict=True):
            wiring.connect(m, inner, wiring.flipped(outer))
        counters = [Signal(8 * _COUNTER.itemsize, name=f"counter_{number}") for number in range(len(USES))]
        sent = Signal(range(len(USES) * _COUNTER.itemsize))
        m.d.comb += core.job.payload.eq(self.job.payload)
        shares = zip(counters, self._lanes_by_use(m), strict=True)
        with m.FSM():
            with m.State("SCAN"):
                wiring.connect(m, core.result, wiring.flipped(self.result))
                m.d.comb += core.job.valid.eq(self.job.valid)
                with m.If(self.job.valid & (core.result.ready | ~core.result.valid)):  # as the board counts cycles
                    m.d.sync += [counter.eq(counter + lanes) for counter, lanes in shares]
                with m.If(core.job.ready):
                    m.next = "SEND"
            with m.State("SEND"):
                m.d.comb += [self.result.valid.eq(1), self.result.payload.eq(Cat(counters).word_select(sent, 8))]
                m.d.sync += sent.eq(sent + self.result.ready)
                with m.If(self.result.ready & (sent == len(USES) * _COUNTER.itemsize - 1)):
                    m.next = "END"
            with m.State("END"):
                m.d.comb += self.job.ready.eq(1)
                m.d.sync += Cat(sent, *counters).eq(0)
                m.next = "SCAN"
        return m

    def _lanes_by_use(self, m: Module) -> list[Value]:
        """How many lanes this clock counts for each of USES."""
        scheduler, sequencer, lanes = self.core.scheduler, self.core.sequencer, len(self.scratch.write_banks)
        chain, later = scheduler.chain, scheduler.stage.past_first
        shadow_windows = Signal(range(lanes + 1))
        m.d.sync += shadow_windows.eq(
            Mux(scheduler.batch.swapped, 0, shadow_windows + (chain.shift & chain.entering.valid))
        )
        launching = sequencer.issuing & ~sequencer.mid_stage
        windows = Mux(launching, shadow_windows, register(m, "active_windows", shadow_windows, enable=launching))

        has_work = sequencer.mid_stage | scheduler.batch.launch
        blocked, without_work = has_work & ~sequencer.issuing, ~has_work
        idle_uses = (
            blocked & sequencer.stall,
            blocked & ~sequencer.stall,
            without_work & scheduler.starved,
            without_work & ~scheduler.starved & ~scheduler.reporting,
            without_work & scheduler.reporting,
        )
        return [
            *(
                Mux(sequencer.issuing & stage, count, 0)
                for stage in (~later, later)
                for count in (windows, lanes - windows)
            ),
            *(Mux(use, lanes, 0) for use in idle_uses),
        ]


class CountingBoard:
    """A board's design with the counting detector as its only core."""

    def __init__(self, board: str, cascade: Cascade) -> None:
        spec = design_for(replace(load_board(board), cores=("haar",)), cascade=cascade).spec
        self.cascade, self.sizes, self.scratch = cascade, spec.cores["haar"], spec.scratch

        def make() -> System:
            return System(spec, {"haar": CountingCore(HaarCore(self.sizes, self.scratch))})

        self.link = Link(VirtualBoard(spec, make, variant=Path(__file__).read_text(encoding="utf-8")), "sim", None)
        self.info = self.link.connect().info
        image = compile_cascade(cascade, self.sizes, self.scratch)
        self.link.execute(wire.write_memory(frame_store.CASCADE_ADDRESS, image))

    def cycles(self, grey: np.ndarray, levels: Sequence[Level]) -> np.ndarray:
        """A frame's cycles for each of USES."""
        (scan_pass,) = scan_passes(grey, self.cascade, levels, self.sizes, self.scratch)
        *_, answer = self.link.execute(
            [
                *wire.write_memory(frame_store.SCAN_PLAN_ADDRESS, scan_pass.plan),
                *wire.write_memory(frame_store.slot_address(0), frame_store.grey_plane(grey)),
                self.info.run("haar", scan_pass.job(0)),
            ]
        )
        result, split = bytes(answer.payload), -len(USES) * _COUNTER.itemsize
        if not np.array_equal(sorted_hits([scan_pass.hits(result[:split])]), scan(grey, self.cascade, levels)):
            raise MismatchError("the counting detector's hits are not the model's")
        return np.frombuffer(result[split:], _COUNTER) / self.scratch.banks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--board", default="de0nano")
    parser.add_argument("--cascade", default=DEFAULT_CASCADE)
    parser.add_argument("--frames", type=int, default=20, help="how many of the 20 test frames to scan")
    options = parser.parse_args()
    cascade, frames = load_cascade(options.cascade), speed_frames()[: options.frames]
    board, size = CountingBoard(options.board, cascade), frames[0].shape[::-1]
    means = [
        np.mean([board.cycles(grey, levels) for grey in tqdm(frames, leave=False, disable=None)], axis=0)
        for levels in (pyramid_levels(*size, cascade.window), rosetta_levels(*size, cascade.window))
    ]
    print("| Cycles a frame | OpenCV's scan | Rosetta's scan |\n|---|---|---|")
    for use, *cycles in zip(USES, *means, strict=True):
        shares = (f"{part:,.0f} ({part / mean.sum():.0%})" for part, mean in zip(cycles, means, strict=True))
        print(f"| {use} | {' | '.join(shares)} |")
    print(f"| All | {' | '.join(f'{mean.sum():,.0f}' for mean in means)} |")


if __name__ == "__main__":
    main()
