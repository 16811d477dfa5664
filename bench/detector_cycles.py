"""The neural detector on the virtual board: where its cycles go, and whether the whole pipeline equals the model's."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from tqdm import tqdm

from bench.data import FRAME_SIZE, caltech_photos, speed_frames
from bench.gateware import MismatchError
from boards import DEFAULT_BOARD, load_board
from ffp import frame_store, wire
from ffp.detector import Detector, Square
from ffp.detector.file import DEFAULT_DETECTOR, load_detector
from ffp.detector.job import DetectJob
from ffp.engine import compile_network, compile_proposer
from ffp.haar.xml import load_cascade
from hdl.design import design_for
from host import Analyzer
from host.devices.board.link import Link
from host.devices.board.session import Answer
from host.devices.board.uploads import Uploads
from host.images import read_image
from sim.board.virtual_board import VirtualBoard

_SLOT = 0
_TYPICAL_FACE = Square(centre=(2560, 1920), axis=(960, 0))  # 60 pixels wide, in the middle of the frame


def print_cycles(board: str, detector: Detector, frames: Sequence[np.ndarray]) -> None:
    """The proposer and a check are also run as jobs of their own. What is left of a detect job is the grouping."""
    link = Link(VirtualBoard.of(design_for(load_board(board), cascade=load_cascade())), "sim")
    connection = link.connect()
    info, uploads, shape = connection.info, Uploads(connection), FRAME_SIZE[::-1]
    build = info.cores["network"], info.scratch
    proposer, check = uploads.place(
        compile_proposer(detector.proposer, shape, *build), compile_network(detector.check, *build)
    )
    job = DetectJob(
        detector=detector, frame_shape=shape, threshold=detector.threshold, proposer_entry=proposer.entry, check=check
    )
    link.execute(uploads.programs(proposer, check) + wire.write_memory(job.settings_address(_SLOT), job.settings))

    def run(content: bytes) -> Answer:
        return link.execute([info.run("network", content)])[0]

    proposing = run(proposer.job(_SLOT)).cycles
    checking = run(check.job(_SLOT, shape, detector.framing.crop(_TYPICAL_FACE))).cycles
    rows = []
    for number, grey in enumerate(tqdm(frames, "frames", leave=False, disable=None)):
        link.execute(wire.write_memory(frame_store.slot_address(_SLOT), frame_store.grey_plane(grey)))
        answer = run(job.to_bytes(_SLOT))
        result = bytes(answer.payload)
        if job.faces(result) != detector.find(grey, detector.threshold):
            raise MismatchError(f"{board}, frame {number}")
        checks = job.checks(result)
        rows.append(
            (proposing, checks * checking, answer.cycles - proposing - checks * checking, answer.cycles, checks)
        )

    worst = max(rows, key=lambda row: row[3])
    print("| Part of the job | Mean | Worst frame |\n|---|---|---|")
    names = "The proposer", f"The checks, at {checking:,} each", "Grouping and placing crops", "All", "Checks made"
    for name, mean, most in zip(names, np.mean(rows, axis=0), worst, strict=True):
        print(f"| {name} | {mean:,.{int(mean < 100)}f} | {most:,} |")


def print_agreement(board: str, count: int) -> None:
    """On the Caltech photos after the test frames, at those frames' width, then a crowd of them and a flat frame."""
    pictures = []
    for photo in map(read_image, caltech_photos()[len(speed_frames()) :][:count]):
        scale = FRAME_SIZE[0] / max(photo.shape[:2])
        pictures.append(cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    small = [cv2.resize(picture, (128, 96), interpolation=cv2.INTER_AREA) for picture in pictures]
    crowd = np.vstack([np.hstack([small[(4 * row + at) % count] for at in range(4)]) for row in range(4)])
    faces = []
    with Analyzer("sim", board=board) as simulated, Analyzer() as model:
        for number, picture in enumerate(tqdm([*pictures, crowd, np.full_like(small[0], 90)], disable=None)):
            analysis = simulated.examine(picture)
            if analysis.faces != model.analyze(picture) or set(analysis.ran_on.values()) != {"sim"}:
                raise MismatchError(f"{board}, picture {number}: {analysis}")
            faces.append(len(analysis.faces))
    print(f"Identical: {count} photos with {sum(faces[:-2])} faces, a crowd of {faces[-2]}, and a flat frame.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--board", default=DEFAULT_BOARD)
    parser.add_argument("--detector", default=DEFAULT_DETECTOR)
    parser.add_argument("--candidate-score", type=int, help="in the place of the detector's own")
    parser.add_argument("--agreement", type=int, metavar="PHOTOS", help="compare the default pipeline instead")
    options = parser.parse_args()
    if options.agreement:
        print_agreement(options.board, options.agreement)
        return
    detector = load_detector(options.detector)
    if options.candidate_score is not None:
        detector = replace(detector, candidate_score=options.candidate_score)
    print_cycles(options.board, detector, speed_frames())


if __name__ == "__main__":
    main()
