"""Our grouped boxes against OpenCV's on the Caltech photos, and the time that each detector takes on one core."""

import argparse
import time
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
from tqdm import tqdm

from bench.data import caltech_photos
from ffp.haar.levels import hit_boxes, pyramid_levels
from ffp.haar.scan import scan
from ffp.haar.xml import DEFAULT_CASCADE, cascade_path, load_cascade
from host.images import read_image, to_grey
from host.pipelines.grouping import group_boxes

MIN_OVERLAP = 0.8


def overlap(a: Sequence[int], b: Sequence[int]) -> float:
    width, height = (max(min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]), 0) for i in (0, 1))
    return width * height / (a[2] * a[3] + b[2] * b[3] - width * height)


def matches(ours: Sequence[Sequence[int]], theirs: Sequence[Sequence[int]]) -> int:
    """Each of our boxes may match one of theirs."""
    unused = list(ours)
    for box in theirs:
        best = max(unused, key=lambda other: overlap(box, other), default=None)
        if best is not None and overlap(box, best) >= MIN_OVERLAP:
            unused.remove(best)
    return len(ours) - len(unused)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cascade", default=DEFAULT_CASCADE, help="a file, or the name of one of OpenCV's cascades")
    parser.add_argument("--photos", type=int, help="how many of the first photos to use, if not all")
    options = parser.parse_args()
    name = options.cascade
    cv2.setNumThreads(1)
    cascade, opencv = load_cascade(name), cv2.CascadeClassifier(str(cascade_path(name)))
    boxes: Counter[str] = Counter()
    scan(np.zeros((99, 99), np.uint8), cascade, pyramid_levels(99, 99, cascade.window))  # loads the compiled code
    our_seconds = their_seconds = 0.0
    for path in tqdm(caltech_photos()[: options.photos], disable=None):
        grey = to_grey(read_image(path))
        height, width = grey.shape
        start = time.process_time()
        levels = pyramid_levels(width, height, cascade.window)
        ours = group_boxes(hit_boxes(scan(grey, cascade, levels), levels, cascade.window), 3, width, height)
        middle = time.process_time()
        theirs = np.asarray(opencv.detectMultiScale(grey, 1.2, 3)).tolist()
        our_seconds += middle - start
        their_seconds += time.process_time() - middle
        boxes.update(ours=len(ours), theirs=len(theirs), matched=matches(ours, theirs))
    extra = boxes["ours"] - boxes["matched"]
    print(f"OpenCV's boxes: {boxes['theirs']}")
    print(f"matched: {boxes['matched']} ({boxes['matched'] / boxes['theirs']:.1%})")
    print(f"extra: {extra} ({extra / boxes['theirs']:.1%})")
    print(f"CPU seconds: ours {our_seconds:.1f}, OpenCV {their_seconds:.1f}")


if __name__ == "__main__":
    main()
