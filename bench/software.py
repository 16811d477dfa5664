"""The software's speed on one core, and its memory. Times are CPU seconds, so a busy computer changes them little."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import psutil

from bench.data import caltech_photos, speed_frames
from bench.mini_xception import SIDE, mini_xception
from bench.yunet import yunet
from ffp.haar.xml import DEFAULT_CASCADE
from host import Analyzer, sample
from host.images import read_image

FFP = (sys.executable, "-m", "host")
PHOTO = str(sample.PHOTO)
SIZES = {(320, 240): 20, (640, 480): 10, (4000, 3000): 3}  # and how many photos are brought to each
ROUNDS = 3


def _seconds(work: Callable[[np.ndarray], object], pictures: Sequence[np.ndarray]) -> float:
    start = time.process_time()
    for picture in pictures:
        work(picture)
    return (time.process_time() - start) / len(pictures)


def against_peers() -> None:
    """From RGB pixels to scores. Each of our detectors stands beside its peer, which mini-Xception follows."""
    cv2.setNumThreads(1)
    cascade = cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{DEFAULT_CASCADE}.xml")
    network, find_with_yunet = mini_xception(), yunet()
    peers = {
        "neural": ("YuNet", lambda rgb, _: [face.box for face in find_with_yunet(rgb)]),
        "haar": ("OpenCV's cascade", lambda _, grey: cascade.detectMultiScale(grey, 1.2, 3)),
    }

    def peer(find: Callable, rgb: np.ndarray) -> None:
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        for x, y, width, height in np.array(find(rgb, grey), int).reshape(-1, 4):
            network(cv2.resize(grey[max(y, 0) : y + height, max(x, 0) : x + width], (SIDE, SIDE)))

    print("| Picture | Detector | Ours | Peer | The peer's time | Ratio |\n|---|---|---|---|---|---|")
    for (detector, (name, find)), (size, count) in product(peers.items(), SIZES.items()):
        photos = (np.atleast_3d(read_image(path)) * np.ones(3, np.uint8) for path in caltech_photos()[:count])
        pictures = [cv2.resize(photo, size, interpolation=cv2.INTER_AREA) for photo in photos]
        works = Analyzer(detector=detector).analyze, partial(peer, find)
        ours, theirs = np.min([[_seconds(work, pictures) for work in works] for _ in range(ROUNDS)], axis=0)
        times = f"{1000 * ours:.1f} ms | {name} | {1000 * theirs:.1f} ms | {ours / theirs:.2f}"
        print(f"| {size[0]}x{size[1]} | `{detector}` | {times} |", flush=True)


def start_up() -> None:
    def seconds(*arguments: str) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([*FFP, *arguments], stdout=subprocess.DEVNULL, check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    for label, arguments in (("ffp --help", ["--help"]), ("ffp analyze, one photo, warm", ["analyze", PHOTO])):
        _, *warm = (seconds(*arguments) for _ in range(1 + ROUNDS))
        print(f"{label}: {statistics.median(warm):.2f} s")


def virtual_board() -> None:
    frames = speed_frames()[:5]
    with Analyzer("sim") as analyzer:
        analyzer.analyze(frames[0][:32, :32])
        seconds = [_seconds(analyzer.analyze, [frame]) for frame in frames]
    print(f"The virtual de0nano, a 320x240 frame: mean {statistics.mean(seconds):.1f} s, worst {max(seconds):.1f} s")


def memory(images: int = 10_000) -> None:
    """The resident size of `ffp analyze` as it works through a folder of small photos, each with a face."""
    with tempfile.TemporaryDirectory() as folder:
        first = Path(folder, "0.jpg")
        cv2.imwrite(str(first), cv2.resize(cv2.imread(PHOTO)[35:165, 95:225], (64, 64), interpolation=cv2.INTER_AREA))
        for number in range(1, images):
            os.link(first, first.with_stem(str(number)))
        with psutil.Popen([*FFP, "analyze", "--json", folder], stdout=subprocess.PIPE) as process:
            for done, line in enumerate(process.stdout, 1):
                if b'"box"' not in line:
                    sys.exit(f"No face was found: {line!r}")
                if done in (images // 10, images // 2, images * 99 // 100):  # at the last, the program may be gone
                    print(f"Memory after {done:,} images: {process.memory_info().rss / 1e6:.1f} MB")


def main() -> None:
    parts = {part.__name__: part for part in (against_peers, start_up, virtual_board, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    for name in parser.parse_args().only:
        parts[name]()


if __name__ == "__main__":
    main()
