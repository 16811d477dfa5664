"""The CPU time and memory of `ffp analyze`: with each output, over a long video, and in refusing huge files."""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import psutil
from PIL import Image

from bench.software import FFP, PHOTO
from host.images import read_image
from host.media.video import Showing
from host.media.video.writer import video_writer

PERIOD = Fraction(1, 30)

# A child's peak memory starts from its parent's, so a bare interpreter stands between.
_METER = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], capture_output=True).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def _video(size: tuple[int, int], frames: int) -> str:
    """The demo's photo, sliding."""
    path, pixels = Path(f"{size[0]}x{size[1]}.mp4"), cv2.resize(read_image(PHOTO), size, interpolation=cv2.INTER_AREA)
    with video_writer(path) as add:
        for number in range(frames):
            add(np.roll(pixels, number % 20, axis=1), Showing(number * PERIOD, PERIOD, PERIOD))
    return str(path)


def _cost(*arguments: str, status: int = 0) -> str:
    printed = subprocess.check_output([sys.executable, "-c", _METER, *FFP, "analyze", *arguments], text=True).split()
    if int(printed[0]) != status:
        sys.exit(f"ffp analyze {' '.join(arguments)} exited {printed[0]}, not {status}")
    return f"{float(printed[1]):.1f} s, {int(printed[2]) * 1024 / 1e6:.0f} MB"


def outputs() -> None:
    print("| Input | Table | `--csv` | `--draw` |\n|---|---|---|---|")
    inputs = {"One 320x240 photo": PHOTO}
    for size, frames in (((320, 240), 300), ((1920, 1080), 30)):
        inputs[f"{frames} frames of {size[0]}x{size[1]}"] = _video(size, frames)
    for label, name in inputs.items():
        costs = (_cost(name, *option) for option in ([], ["--csv", "results.csv"], ["--draw", "marked"]))
        print(f"| {label} | {' | '.join(costs)} |", flush=True)


def long_video(frames: int = 9000) -> None:
    arguments = ["analyze", _video((128, 96), frames), "--json", "--csv", "long.csv", "--draw", "marked"]
    with psutil.Popen([*FFP, *arguments], stdout=subprocess.PIPE) as process:
        for done, line in enumerate(process.stdout, 1):
            if b'"error"' in line:
                sys.exit(line.decode())
            if done in (frames // 10, frames // 2, frames * 9 // 10):
                print(f"Memory after {done:,} frames: {process.memory_info().rss / 1e6:.1f} MB", flush=True)


def refusals() -> None:
    Image.new("1", (20_000, 20_000)).save("huge.png")
    Image.new("L", (13_000, 13_000)).save("frame.jpg")
    Path("frames.mjpeg").write_bytes(Path("frame.jpg").read_bytes() * 2)
    Path("huge.bin").touch()
    os.truncate("huge.bin", 4 << 30)
    print(f"A 400-megapixel PNG: {_cost('huge.png', status=1)}")
    print(f"A 169-megapixel video frame: {_cost('frames.mjpeg', status=1)}")
    for option in ("--model", "--cascade"):
        print(f"4 GiB as {option}: {_cost(PHOTO, option, 'huge.bin', status=2)}")


def main() -> None:
    parts = {part.__name__: part for part in (outputs, long_video, refusals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    names = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _cost(PHOTO)  # warms numba's cache
        for name in names:
            parts[name]()


if __name__ == "__main__":
    main()
