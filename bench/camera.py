"""The camera on the board: its rate and delay through a slow link, and the range at which it finds a face.

The board is the virtual one, with its UART and the camera's true timing. This computer's own work counts too, as CPU
time during which the board runs on.
"""

import argparse
import itertools
import time
from collections.abc import Iterator
from unittest import mock

import cv2
import numpy as np
from tqdm import tqdm

from bench.data import FRAME_SIZE, caltech_photos
from bench.marks import Mark, london_rows
from boards import DEFAULT_BOARD, load_board
from ffp import wire
from ffp.camera import CameraSizes
from ffp.detector.file import DEFAULT_DETECTOR
from ffp.haar.xml import load_cascade
from ffp.model_file import load_model
from hdl.design import design_for
from host import Analyzer, Camera
from host.devices.board import opening
from host.devices.board.link import Link
from host.images import read_image
from host.pipelines.eyes.distance import FieldOfView
from host.pipelines.eyes.geometry import Eyes
from host.results import Face
from sim.board.cables import SlowAdapter
from sim.board.virtual_board import VirtualBoard
from sim.chips.camera import CameraChip, stored_frame

FACES, PHOTOS = 3, 10
SPACINGS = (140, 120, 100, 80, 40, 20, 14, 12, 11, 10, 9, 8)  # between the eyes, in the stored frame's pixels
LENSES = (35, 60)  # degrees across the frame
CAMERA_SIZE = (2 * FRAME_SIZE[0], 2 * FRAME_SIZE[1])


def stored(picture: np.ndarray) -> np.ndarray:
    return stored_frame(picture, CameraSizes())


def essentials(faces: list[Face]) -> list[tuple]:
    return [(face.box, face.scores) for face in faces]


def crowds(detector: str) -> list[tuple[np.ndarray, list[tuple]]]:
    """The first Caltech photos in which the model finds three faces, each with those faces."""
    analyzer = Analyzer(detector=detector)
    found = ((photo, essentials(analyzer.analyze(stored(photo)))) for photo in map(read_image, caltech_photos()))
    return list(itertools.islice((each for each in found if len(each[1]) == FACES), PHOTOS))


def stream(board: str, detector: str, baud: int, latency_ms: float, frames: int) -> None:
    """Each frame shows another photo. After `frames` of them, the run goes on until a preview has come."""
    design = design_for(load_board(board).with_camera(), model=load_model("default"), cascade=load_cascade())
    virtual = VirtualBoard(design.spec, design.top, baud=wire.START_BAUD)
    photos, shown = crowds(detector), []

    def scene() -> Iterator[np.ndarray]:
        for photo, faces in itertools.cycle(photos):
            shown.append((virtual.clocks, faces))
            yield photo

    virtual.camera = CameraChip(scene(), design.spec.cores["camera"])
    with mock.patch.object(opening, "SerialTransport"):
        camera, seen = Camera("a port", board=board, baud=baud, detector=detector), []
    camera.link = Link(adapter := SlowAdapter(virtual, latency_ms / 1000, time.thread_time), "sim", baud)
    for sighting in tqdm(camera, unit="frames", leave=False, disable=None):
        seen.append((adapter.caught_up(), sighting))
        if len(seen) == frames:
            camera.request_preview()
        if preview := sighting.preview:
            break

    now, sighting = seen[0]
    first = max(at for at, (start, faces) in enumerate(shown) if start < now and faces == essentials(sighting.faces))
    if any(essentials(each.faces) != shown[first + each.number][1] for _, each in seen):
        raise SystemExit("The board's faces differ from the model's.")
    print("| Preview on its way | Frames | Dropped | Frames a second | Delay, ms | worst |\n" + "|---" * 6 + "|")
    hertz = design.spec.clock_hz
    for name, part in (("no", seen[:frames]), ("yes", seen[frames - 1 :])):
        count = part[-1][1].number - part[0][1].number
        seconds = (shown[first + part[-1][1].number][0] - shown[first + part[0][1].number][0]) / hertz
        delays = [1000 * (now - shown[first + each.number + 1][0]) / hertz for now, each in part]
        rate, dropped = (len(part) - 1) / seconds, count + 1 - len(part)
        print(f"| {name} | {len(part)} | {dropped} | {rate:.1f} | {np.mean(delays):.0f} | {max(delays):.0f} |")
    print(f"The first result came {seen[0][0] / hertz:.1f} s after power-up, with the uploads.")
    if not np.array_equal(preview.pixels, stored(photos[(first + preview.number) % len(photos)][0])):
        raise SystemExit("The preview differs from what the camera saw.")
    print(f"The preview took {(seen[-1][0] - seen[frames - 1][0]) / hertz:.1f} s.")


def reach(detector: str) -> None:
    """Each London portrait is reduced to each spacing, about the middle of its face, on the model."""
    analyzer, found, same = Analyzer(detector=detector), dict.fromkeys(SPACINGS, 0), dict.fromkeys(SPACINGS, 0)
    rows = [(path, mark.eyes) for path, _, mark in london_rows() if mark]
    for path, eyes in tqdm(rows, leave=False, disable=None):
        photo, middle = read_image(path), (eyes.left + eyes.right) / 2 + 0.4j * eyes.spacing
        usual = [face.emotion for face in analyzer.analyze(photo)][:1]
        for spacing in SPACINGS:
            scale = 2 * spacing / eyes.spacing
            small = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            move = complex(*CAMERA_SIZE) / 2 - middle * scale
            matrix = np.array([[1, 0, round(move.real)], [0, 1, round(move.imag)]], float)
            faces = analyzer.analyze(stored(cv2.warpAffine(small, matrix, CAMERA_SIZE, borderValue=(128,) * 3)))
            moved = Eyes(*((eye * scale + move) / 2 for eye in (eyes.left, eyes.right)))
            if face := Mark(moved, moved.at(0.6j), moved.mouth).found_in(faces):
                found[spacing] += 1
                same[spacing] += [face.emotion] == usual
    lenses = "".join(f" cm, {degrees}° lens |" for degrees in LENSES)
    print(f"| Pixels between the eyes |{lenses} Found, of {len(rows)} | Same expression |\n" + "|---" * 5 + "|")
    for spacing in SPACINGS:
        distances = " | ".join(f"{FieldOfView(degrees).distance_cm(spacing, FRAME_SIZE):.0f}" for degrees in LENSES)
        shares = f"{found[spacing] / len(rows):.0%} | {same[spacing] / max(found[spacing], 1):.0%}"
        print(f"| {spacing} | {distances} | {shares} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--board", default=DEFAULT_BOARD)
    parser.add_argument("--detector", default=DEFAULT_DETECTOR)
    parser.add_argument("--baud", type=int, default=921_600)
    parser.add_argument("--latency", type=float, default=16, metavar="MS", help="for which the adapter holds a reply")
    parser.add_argument("--frames", type=int, default=30, help="before a preview is asked for")
    parser.add_argument("--range", action="store_true", help="measure the range instead")
    options = parser.parse_args()
    if options.range:
        reach(options.detector)
    else:
        stream(options.board, options.detector, options.baud, options.latency, options.frames)


if __name__ == "__main__":
    main()
