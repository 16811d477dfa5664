"""Random results of a detect job, and the face table's tests that both simulators share."""

import random
from dataclasses import replace
from functools import cache

import numpy as np

from ffp.crop import Preprocessing
from ffp.detector import Detection, Detector
from ffp.detector.detector import SCORE_RANGE
from ffp.detector.job import FACE, TRAILER, VALUE_BITS
from ffp.detector.square import SUBPIXEL_BITS, Square
from ffp.engine import compile_network
from ffp.model_file import CLASSES
from ffp.network import Head
from ffp.sensor.faces import FaceTables
from ffp.sensor.registers import Settings
from ffp.sensor.report import Report, Status
from hdl.report import FaceTable
from hdl.report.ports import FRAME
from sim.testbenches.detector_cases import BUILD, proposer_with, random_check
from sim.testbenches.event_bench import EventBench, EventHarness, Process
from sim.testbenches.network_cases import RandomNetwork

END = 1 << 8  # marks the last item of a stream


def table_harness() -> EventHarness:
    table = FaceTable()
    inputs = {"frame": table.frame, "least_confidence": table.least_confidence}
    return EventHarness(
        table, table.result, table.report, inputs, {"threshold": table.threshold, "broken": table.broken}
    )


@cache
def random_tables(
    before: int = 0, classes: int = 7, after: int = 14, fraction_bits: int = 4, signed: bool = True
) -> FaceTables:
    """For a network that has so many outputs `before` its classes, and `after` them."""
    sketch = RandomNetwork(0, (2, 2, 1), Preprocessing())
    sketch.weighted(before + classes + after, fraction_bits=fraction_bits, clamp=(-128, 127) if signed else (0, 255))
    counts = {"before": before, CLASSES: classes, "after": after}
    heads = tuple(
        Head(name=name, labels=tuple(f"c{n}" for n in range(count))) for name, count in counts.items() if count
    )
    network = replace(sketch.network(), heads=heads)
    check = random_check(0, 6, 8, (0, 0, 1, 1))
    detector = Detector(
        proposer=proposer_with((4,)), check=check, candidate_score=0, threshold=-21, calibration=(0.3, 0.4)
    )
    return FaceTables(detector=detector, expression=compile_network(network, *BUILD))


def random_detections(rng: random.Random, count: int, size: tuple[int, int]) -> list[Detection]:
    """On a coarse grid they tie, and touch each other's bounds. A few lie anywhere that the gateware's values reach."""
    grid, reach = rng.choice((1, 1, 8, 16, 160)), 1 << VALUE_BITS - 1
    scores = rng.choice((range(SCORE_RANGE[0], SCORE_RANGE[1] + 1), SCORE_RANGE, range(-1, 2)))
    longest = rng.choice((24, 40, 60, max(size)))

    def between(low: int, high: int) -> int:
        if rng.random() < 0.02:
            return rng.randrange(-reach, reach)
        return rng.randint(low << SUBPIXEL_BITS, high << SUBPIXEL_BITS) // grid * grid

    def point() -> tuple[int, int]:
        return between(-20, size[0] + 20), between(-20, size[1] + 20)

    return [
        Detection(
            score=rng.choice(scores),
            facing=rng.random() < 0.5,
            square=Square(point(), point()),
            size=(between(14, longest), between(14, longest)),
            eyes=(point(), point()),
        )
        for _ in range(count)
    ]


def random_outputs(rng: random.Random, tables: FaceTables, count: int) -> np.ndarray:
    lowest = -128 * tables.expression.network.signed[-1]
    spreads = (range(256), range(100, 140), range(126, 130), (0, 255))
    width = len(tables.expression.output_places)
    return np.array([rng.choices(rng.choice(spreads), k=width) for _ in range(count)], int).reshape(-1, width) + lowest


def result_of(detections: list[Detection], outputs: np.ndarray) -> bytes:
    """As the detector core sends it."""
    content = b""
    for face, row in zip(detections, outputs, strict=True):
        values = face.score, face.facing - 1, *face.square.centre, *face.square.axis, *face.size, *sum(face.eyes, ())
        content += FACE.to_bytes(**dict(zip(FACE.widths, values, strict=True)))[::-1]
        content += row.astype(np.uint8).tobytes()[::-1]
    return content + TRAILER.to_bytes(checks_left=len(detections))[::-1]


def report_on(bench: EventBench, result: bytes, status: Status, size: tuple[int, int]) -> Process[Report]:
    """What the gateware says of it."""
    number = bench.random.getrandbits(16)
    bench.inputs["frame"] = FRAME.const({"number": number, "width": size[0], "height": size[1]}).as_bits()
    yield from bench.send([*result, END | status])
    yield from bench.until(lambda: bench.received and bench.received[-1] & END)
    *body, last = bench.received
    bench.received.clear()
    report = Report.from_bytes(bytes([*body, last - END]))
    assert (report.frame, report.size) == (number, size)
    return report


def check_faces(
    bench: EventBench, tables: FaceTables, detections: list[Detection], size: tuple[int, int]
) -> Process[Report]:
    outputs = random_outputs(bench.random, tables, len(detections))
    report = yield from report_on(bench, result_of(detections, outputs), Status.OK, size)
    assert (report.status, report.faces) == (Status.OK, tables.faces(detections, outputs, size))
    return report


def random_frames(bench: EventBench, tables: FaceTables, counts: list[int]) -> Process[None]:
    yield from bench.write_tables(tables.words(Settings()))
    for count in counts:
        size = bench.random.choice(((320, 240), (240, 320), (512, 512), (64, 48)))
        yield from check_faces(bench, tables, random_detections(bench.random, count, size), size)


def broken_results(bench: EventBench, tables: FaceTables, rounds: int) -> Process[None]:
    """Each is cut short, or given up with a fault, and must leave no trace in the whole one after it."""
    rng, size = bench.random, (320, 240)
    yield from bench.write_tables(tables.words(Settings()))
    for _ in range(rounds):
        result = result_of(random_detections(rng, 2, size), random_outputs(rng, tables, 2))
        part, status = len(result) // 2 - 1, rng.choice((Status.OK, rng.choice(list(Status)[1:])))
        length = rng.choice((rng.randrange(len(result) + 1), rng.randrange(3) * part + rng.randrange(7)))
        cut = (result + bytes(3))[:length]
        whole = length % part == TRAILER.size
        report = yield from report_on(bench, cut, status, size)
        assert report.status == (status if whole or status != Status.OK else Status.ENGINE)
        assert bench.outputs["broken"] == (report.status != status)
        assert report.status == Status.OK or not report.faces
        yield from check_faces(bench, tables, random_detections(rng, 1, size), size)
