"""The paper pipeline's figures: `python -m bench.paper [--cycles BOARD]`.

`python -m training.paper evaluate` scores its networks on FER+.
"""

import argparse
import itertools
import time
from collections import defaultdict

import numpy as np
from tqdm import tqdm

from bench.data import data_folder
from bench.marks import caltech_marks, london_rows
from ffp.engine import compile_network
from host.analyzer import Analyzer
from host.images import read_image, to_grey
from host.pipelines.paper.parts import AREA, PARTS, WINDOW
from host.sample import PHOTO

MIN_SPACING = 10
TINTS = {"as taken": (1, 1, 1), "green light": (0.5, 1, 0.6), "blue light": (0.5, 0.7, 1)}


def london(paper: Analyzer) -> None:
    """A sitter's two photos are aligned alike, so the neutral one's marks serve for both."""
    photos, found, right = london_rows(), defaultdict(list), []
    marks, extra = {row["subject"]: mark for _, row, mark in photos if mark}, 0
    for path, row, _ in tqdm(photos, leave=False, disable=None):
        faces = paper.analyze(path)
        face = marks[row["subject"]].found_in(faces)
        found[row["ethnicity"]].append(face is not None)
        right.append(bool(faces) and faces[0].emotion == row["expression"])
        extra += len(faces) - (face is not None)
    for ethnicity, hits in sorted(found.items()):
        print(f"London, {ethnicity}: found in {sum(hits)} of {len(hits)} photos")
    print(f"London: {extra} other boxes; the expression is right in {np.mean(right):.1%}")


def caltech(paper: Analyzer) -> None:
    hits, start, photos = [], time.process_time(), caltech_marks()
    for path, marks in tqdm(photos.items(), leave=False, disable=None):
        faces = paper.analyze(path)
        hits += [mark.found_in(faces) is not None for mark in marks if mark.eyes.spacing >= MIN_SPACING]
    milliseconds = (time.process_time() - start) / len(photos) * 1000
    print(f"Caltech: face recall {np.mean(hits):.1%} of {len(hits)}; {milliseconds:.0f} ms of CPU a photo")


def scenes(paper: Analyzer) -> None:
    """The threshold on a face's odds was chosen on the other half of the scenes."""
    photos = sorted(data_folder("nonface_scenes").rglob("*.jpg"))[1::2]
    print(f"Scenes without people: {sum(len(paper.analyze(path)) for path in photos)} boxes in {len(photos)} photos")


def default_pipeline_and_colour() -> None:
    """The plain scan is the same pipeline on the grey picture, where there is no skin to see."""
    analyzer, photos = Analyzer(min_size=100), [read_image(path) for path, _, mark in london_rows() if mark]
    for name, tint in TINTS.items():
        lost = plain = 0
        for photo in photos:
            tinted = (photo * tint).astype(np.uint8)
            boxes, expected = ([face.box for face in analyzer.analyze(image)] for image in (tinted, to_grey(tinted)))
            lost, plain = lost + sum(box not in boxes for box in expected), plain + len(expected)
        print(f"Default pipeline, London {name}: {lost} of the plain scan's {plain} faces lost")


def cycles(board: str) -> None:
    """The counter times a whole job. The core's cost model says how much of that the layers take."""
    with Analyzer("sim", pipeline="paper", board=board) as analyzer:
        device, nanoseconds = analyzer.device, 1000 / analyzer.board.clock_mhz
        for part, size in itertools.product(PARTS, (AREA, WINDOW)):
            pyramid, shape = analyzer.pipeline.model.networks[part.name], size[::-1]
            result = device.slide(pyramid, np.random.default_rng(0).integers(0, 256, (1, *shape), np.uint8))
            profile = compile_network(pyramid, device.info.cores["network"], device.info.scratch, slide=shape).profile(
                1
            )
            layers = sum(count for name, count in profile.items() if name.startswith("layer"))
            positions = result.values[..., 0].size
            print(
                f"{part.name}, {positions} positions: {result.cycles} cycles, {sum(profile.values())} modelled; "
                f"a position takes {result.cycles / positions * nanoseconds:.0f} ns all told, "
                f"{layers / positions * nanoseconds:.0f} ns in the layers"
            )
        analysis = analyzer.examine(PHOTO, stages=True)
    same = analysis.faces == Analyzer(pipeline="paper").analyze(PHOTO)
    print(f"The demo photo: ran on {analysis.ran_on}; cycles {analysis.cycles}; equal to the model: {same}")
    print(f"Gabor responses: {sum(match.responses.size for match in analysis.stages.matches):,} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", metavar="BOARD", help="read the simulated gateware's counters instead")
    if board := parser.parse_args().cycles:
        return cycles(board)
    paper = Analyzer(pipeline="paper")
    london(paper)
    scenes(paper)
    caltech(paper)
    default_pipeline_and_colour()


if __name__ == "__main__":
    main()
