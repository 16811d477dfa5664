"""Each board's sensor build, simulated whole at its pins: its start, rate and latency, or how it bears faults.

The camera sees, one a frame, Caltech photos in which the model finds four faces. Every result must equal the model's.
"""

import argparse
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from bench.data import caltech_photos
from bench.gateware import MismatchError
from boards import SHIPPED_BOARDS, Board, load_board
from ffp.camera import CameraSizes
from ffp.sensor.report import Status
from ffp.sensor.spec import SensorSpec
from hdl.design import design_for
from hdl.standalone.markdown import table
from host.images import read_image
from sim.board.sensor_rig import SensorRig
from sim.chips.camera import stored_frame
from sim.faults.campaign import FAULTS, THOUSAND, small_judge, survived

FACES, FRAMES = 4, 10
HEADINGS = ("Build", "First result, ms", "Frames a second", "Latency, ms", "worst")


class Pace(NamedTuple):
    first_ms: float
    frames_a_second: float  # that are searched
    mean_ms: float
    worst_ms: float

    def cells(self) -> list[str]:
        return [f"{self.first_ms:.0f}", *(f"{figure:.1f}" for figure in self[1:])]


def crowds(sensor: SensorSpec, faces: int, count: int) -> list[np.ndarray]:
    """The first Caltech photos in which the sensor finds so many faces."""
    photos = map(read_image, caltech_photos())
    fitting = (photo for photo in photos if len(sensor.faces(stored_frame(photo, CameraSizes()))) == faces)
    if not (chosen := list(itertools.islice(fitting, count))):
        raise SystemExit(f"No photo has {faces} faces.")
    return list(itertools.islice(itertools.cycle(chosen), count))


def measure(board: Board, photos: Sequence[np.ndarray]) -> Pace:
    sensor = SensorSpec.chosen(board.model)
    design = design_for(board, model=sensor.model, detector=sensor.detector)
    spec, rig = design.spec, SensorRig(design, sensor, iter(photos))
    assert spec.camera
    times, latencies = [], []
    for heard in rig:
        number, status = heard.report["frame"], heard.report["status"]
        if status == Status.STARTING.word:
            continue
        expected = sensor.report(stored_frame(photos[:number][-1], spec.camera), number).describe(sensor.names)
        if heard.report != expected or heard.readable is None or heard.latency is None:
            raise MismatchError(f"{board.name}, frame {number}, with the status {status}")
        times.append(1000 * heard.readable)
        latencies.append(1000 * heard.latency)
    rig.board.close()
    # The rate goes by the searched frames' last pixels, since each photo's latency is its own.
    ends = np.subtract(times, latencies)
    rate = 1000 * (len(ends) - 1) / (ends[-1] - ends[0])
    return Pace(times[0], rate, float(np.mean(latencies)), max(latencies))


def print_builds(boards: Sequence[Board], faces: int, frames: int) -> None:
    photos = crowds(SensorSpec.chosen(), faces, frames)
    print(table(HEADINGS, ([board.name, *measure(board, photos).cells()] for board in boards)))


def print_faults(seed: int) -> None:
    judge = small_judge(seed)
    counts = Counter(tqdm(survived(judge, THOUSAND, seed), "faults", len(THOUSAND), leave=False, disable=None))
    rows = ((fault.place, fault.name.replace("_", " "), counts[fault]) for fault in FAULTS)
    print(table(("Where", "Fault", "Injected"), rows))
    statuses = ", ".join(f"{count:,} {status}" for status, count in Counter(judge.statuses).most_common())
    print(f"{counts.total():,} faults in {judge.board.seconds:.1f} s of the board's time: no wrong face, and no hang.")
    print(f"{judge.results:,} results equalled the model's. The lines' statuses were {statuses}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--board", nargs="+", metavar="NAME", help="default: all shipped boards that take a camera")
    parser.add_argument("--video", action="store_true", help="build each with its monitor")
    parser.add_argument("--faces", type=int, default=FACES, help="in each photo")
    parser.add_argument("--frames", type=int, default=FRAMES)
    parser.add_argument("--faults", action="store_true", help="inject 1,000 faults into a small build instead")
    parser.add_argument("--seed", type=int, default=0, help="of the faults")
    options = parser.parse_args()
    if options.frames < 2:
        parser.error("a rate needs two frames or more")
    if options.faults:
        print_faults(options.seed)
        return
    shipped = (board for board in map(load_board, SHIPPED_BOARDS) if board.camera_pins)
    boards = map(load_board, options.board) if options.board else shipped
    build = Board.with_video if options.video else Board.with_sensor
    print_builds([build(board) for board in boards], options.faces, options.frames)


if __name__ == "__main__":
    main()
