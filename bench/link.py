"""The share of the serial line's rate that the driver reaches over a run of 320x240 frames, end to end.

The board is the virtual one, behind a simulated adapter. This computer's own work counts too, as CPU time.
"""

import argparse
import time
from collections.abc import Iterable
from typing import cast

import numpy as np

from bench.data import speed_frames
from boards import DEFAULT_BOARD
from hdl.design import design_for
from host import Analyzer
from host.devices.board.device import Board
from host.parallel import one_ahead
from host.pipelines.default import Pipeline
from sim.board.cables import TimedAdapter
from sim.board.virtual_board import VirtualBoard

LATENCIES_MS = (1, 16)  # an FTDI adapter's least, which the driver asks for on Linux, and its default


def measure(board: str, frames: list[np.ndarray], latency_ms: float, overlap: bool) -> str:
    analyzer = Analyzer(board=board, detector="haar")
    pipeline = cast(Pipeline, analyzer.pipeline)
    expected = [analyzer.analyze(frame) for frame in frames]
    virtual = VirtualBoard.of(design_for(analyzer.board, model=pipeline.model, cascade=analyzer.cascade))
    adapter = TimedAdapter(virtual, latency_ms / 1000, time.thread_time)
    analyzer.device = Board(adapter, "sim")
    analyzer.examine(frames[0])  # uploads the cascade

    start, adapter.written = adapter.now, 0
    pictures: Iterable = one_ahead(map(analyzer.prepare, frames)) if overlap else frames
    if [analyzer.examine(picture).faces for picture in pictures] != expected:
        raise SystemExit("The board's faces differ from the model's.")
    seconds = adapter.now - start
    line_bytes = seconds * (adapter.baud or 0) / 10
    shares = (f"{count / line_bytes:.1%}" for count in (adapter.written, sum(frame.size for frame in frames)))
    rate = f"{len(frames) / seconds:.2f}"
    cells = f"{adapter.baud:,}", f"{latency_ms:g} ms", "yes" if overlap else "no", rate, *shares
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--board", default=DEFAULT_BOARD)
    parser.add_argument("--frames", type=int, default=20, help="how many of the 20 test frames")
    parser.add_argument("--latency", type=float, nargs="+", default=LATENCIES_MS, metavar="MS")
    parser.add_argument("--no-overlap", action="store_true", help="send each frame only after the one before is done")
    options = parser.parse_args()
    frames = speed_frames()[: options.frames]
    print(
        "| Baud | Adapter's delay | Overlap | Frames a second | Line busy | Frames' pixels alone |\n" + "|---" * 6 + "|"
    )
    for latency_ms in options.latency:
        print(measure(options.board, frames, latency_ms, not options.no_overlap), flush=True)


if __name__ == "__main__":
    main()
