"""Measurements of the gateware: cycles in simulation, and resources from the build."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from bench.data import speed_frames
from boards import load_board
from ffp.haar.levels import Level, pyramid_levels
from ffp.haar.scan import scan
from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from host import Analyzer
from host.devices.device import Frame


class MismatchError(Exception):
    """The gateware's answer is not the model's, so its speed means nothing."""


@dataclass(frozen=True)
class Cycles:
    frames: list[int]
    faces: list[int]  # for each frame with faces, repeated for each of them: the mean of that frame's faces


def pipeline_cycles(board: str, pictures: Sequence[np.ndarray], *, cropped: bool = False, **options: Any) -> Cycles:
    """Runs the default pipeline on the virtual board, with `Analyzer`'s options, and demands the model's faces."""
    cycles, lacking = Cycles([], []), {"gabor"} - set(load_board(board).cores)
    with Analyzer("sim", board=board, **options) as simulated, Analyzer(**options) as model:
        for number, picture in enumerate(tqdm(pictures, Path(board).stem, leave=False, disable=None)):
            analysis = simulated.examine(picture, cropped=cropped)
            places = {place for stage, place in analysis.ran_on.items() if stage not in lacking}
            if analysis.faces != model.analyze(picture, cropped=cropped) or places != {"sim"}:
                raise MismatchError(f"{board}, picture {number}: {analysis}")
            if not cropped:
                cycles.frames.append(analysis.cycles["detect"])
            cycles.faces.extend(analysis.cycles["classify"] // len(analysis.faces) for _ in analysis.faces)
    return cycles


def rosetta_levels(width: int, height: int, window: tuple[int, int]) -> list[Level]:
    """Rosetta starts at the second level, and puts a window on every pixel of every level."""
    return [replace(level, step=1) for level in pyramid_levels(width, height, window)[1:]]


def rosetta_cycles(board: str, frames: Sequence[np.ndarray]) -> list[int]:
    cascade, cycles = load_cascade(), []
    with Analyzer("sim", board=board) as simulated:
        for number, grey in enumerate(tqdm(frames, "Rosetta's scan", leave=False, disable=None)):
            levels = rosetta_levels(*grey.shape[::-1], cascade.window)
            result = simulated.device.detect(Frame(grey), cascade, levels)
            if not np.array_equal(result.values, scan(grey, cascade, levels)):
                raise MismatchError(f"{board}, frame {number}, in Rosetta's scan")
            cycles.append(result.cycles)
    return cycles


def build_report(board: str, *options: str) -> dict[str, Any]:
    """A build that misses its clock still has a report. One that is up to date is not run again."""
    folder = Path("build", Path(board).stem + "".join(option[1:] for option in options if option != "--estimate"))
    subprocess.run([sys.executable, "-m", "hdl.build", "--board", board, "--out", folder, *options], check=False)
    return json.loads((folder / "report.json").read_bytes())


def sizes_and_clock(report: dict[str, Any]) -> list[str]:
    """A table's cells for the logic, RAM blocks, multipliers, clock and Fmax, and for how they were found."""
    uses = [f"{use['used']:,} of {use['available']:,}" for use in report["resources"].values()]
    logic, fmax = report["resources"]["logic"], report["fmax_mhz"]
    uses[0] += f" ({logic['used'] / logic['available']:.0%})"
    source = {"count": "refused", "estimate": "estimated"}.get(report["source"], "post-route")
    return [*uses, f"{report['clock_mhz']:g}", f"{fmax:.1f}" if fmax else "unknown", source]


def main() -> None:
    parser = argparse.ArgumentParser(description="The Haar core's simulated cycles on the 320x240 test frames.")
    parser.add_argument("--board", default="de0nano")
    parser.add_argument("--cascade", default=DEFAULT_CASCADE)
    options = parser.parse_args()
    frames = pipeline_cycles(options.board, speed_frames(), cascade=options.cascade).frames
    print(f"cycles a frame: mean {np.mean(frames):,.0f}, worst {max(frames):,}")


if __name__ == "__main__":
    main()
