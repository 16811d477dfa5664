"""`ffp demo`: one photo through the simulated gateware, checked against the model."""

import sys
from pathlib import Path

import numpy as np

from ffp.outputs import Kind, require_output_file, write_result
from host.analyzer import Analyzer
from host.images import read_image
from host.output.drawing import draw_faces, encode
from host.output.text import Place, Table
from host.sample import PHOTO

PICTURE = Path("build", "demo.png")


def _is_marked_photo(path: Path) -> bool:
    found, photo = read_image(path), read_image(PHOTO)
    return found.shape == photo.shape and bool(np.mean(found == photo) > 0.5)


_PICTURE_KIND = Kind("the picture of an earlier demo", _is_marked_photo)


def run() -> int:
    require_output_file(PICTURE, _PICTURE_KIND, option=None)
    pixels = read_image(PHOTO)
    size = f"{pixels.shape[1]}x{pixels.shape[0]}"
    print(f"Running a {size} photo (NASA, public domain) through the simulated gateware.", flush=True)
    with Analyzer("sim") as analyzer:
        simulated = analyzer.examine(pixels)
    with Analyzer("model") as reference:
        expected = reference.analyze(pixels)

    print()
    Table([PHOTO.name], analyzer.class_names).result(Place(PHOTO.name), simulated)
    print()
    clock_mhz = analyzer.board.clock_mhz
    for stage, cycles in simulated.cycles.items():
        if cycles is None:
            print(f"ffp: the gateware could not run the {stage} stage, so there is nothing to check", file=sys.stderr)
            return 1
        time = f"{cycles / clock_mhz / 1000:.2f} ms at {clock_mhz:g} MHz"
        print(f"{stage}: {cycles:,} cycles on the simulated {analyzer.board.name} ({time})")
    if simulated.faces != expected:
        print(
            f"ffp: the gateware and the model differ:\n  sim:   {simulated.faces}\n  model: {expected}", file=sys.stderr
        )
        return 1
    print("The gateware's boxes, scores and eyes equal the Python model's.")
    write_result(PICTURE, _PICTURE_KIND, encode(draw_faces(pixels, simulated.faces), PICTURE.suffix))
    print(f"Saved {PICTURE}")
    return 0
