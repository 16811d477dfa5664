from dataclasses import replace

import pytest

from ffp.detector import Detection
from ffp.detector.square import Square
from ffp.sensor.faces import MAX_CONSIDERED, MIN_FACE_SIDE, TABLE_WORDS
from ffp.sensor.registers import Settings
from ffp.sensor.report import MAX_FACES, Status
from sim.testbenches.event_bench import EventBench
from sim.testbenches.face_table_cases import (
    broken_results,
    check_faces,
    random_frames,
    random_outputs,
    random_tables,
    report_on,
    result_of,
    table_harness,
)

SIZE = (320, 240)


@pytest.fixture(scope="module")
def harness():
    return table_harness()


@pytest.fixture
def bench(harness):
    bench = EventBench(harness)
    bench.run_compiled(bench.write_tables(random_tables().words(Settings())))
    return bench


def box(left, top, width, height, score=0):
    centre, eyes = (16 * left + 8 * width, 16 * top + 8 * height), ((0, 0), (0, 0))
    return Detection(score=score, facing=True, square=Square(centre, centre), size=(16 * width, 16 * height), eyes=eyes)


def corners(bench, *detections):
    report = bench.run_compiled(check_faces(bench, random_tables(), list(detections), SIZE))
    return [(face.left, face.top) for face in report.faces]


@pytest.mark.parametrize(
    "network",
    [
        {},
        {"before": 5, "classes": 2, "after": 0, "fraction_bits": 7},
        {"classes": 1, "after": 0, "signed": False},
        {"before": 3, "classes": 32, "after": 40, "fraction_bits": 12, "signed": False},
        {"classes": 9, "fraction_bits": -1},
    ],
    ids=str,
)
def test_random_frames_give_the_specs_faces(harness, network):
    bench = EventBench(harness, seed=len(str(network)))
    bench.run_compiled(random_frames(bench, random_tables(**network), [0, 1, 2, 3, 5, 8, 9, 12, 16, 24]))


@pytest.mark.slow
def test_many_random_frames_give_the_specs_faces(bench):
    bench.run_compiled(random_frames(bench, random_tables(), list(range(25)) * 20))


def test_a_broken_result_gives_no_face_and_leaves_no_trace(bench):
    bench.run_compiled(broken_results(bench, random_tables(), 60))


def test_a_crowd_gives_the_largest_of_the_first_faces(bench):
    crowd = [box(50 * (n % 6), 50 * (n // 6), 20 + n, 20) for n in range(MAX_CONSIDERED + 3)]
    largest = range(MAX_CONSIDERED - 1, MAX_CONSIDERED - 1 - MAX_FACES, -1)
    assert corners(bench, *crowd) == [(50 * (n % 6), 50 * (n // 6)) for n in largest]


def test_faces_of_one_area_come_in_reading_order_and_then_surest_first(bench):
    faces = box(100, 90, 20, 30), box(10, 90, 30, 20), box(200, 10, 20, 30), box(10, 90, 6, 100, score=1)
    assert corners(bench, *faces) == [(200, 10), (10, 90), (10, 90), (100, 90)]


@pytest.mark.parametrize("step", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_a_face_is_a_double_only_if_its_centre_is_inside_the_other(bench, step):
    def beside(pixels, score):
        return box(110 + pixels * step[0], 110 + pixels * step[1], 20, 20, score)

    large = box(100, 100, 40, 40)
    assert len(corners(bench, large, beside(20, 1))) == 2
    assert corners(bench, large, beside(19, 0)) == corners(bench, beside(19, -1), large) == [(100, 100)]
    assert corners(bench, large, beside(19, 1)) == corners(bench, beside(19, 0), large) != [(100, 100)]


def test_a_face_that_is_dropped_hides_no_other(bench):
    chain = [box(15 * n, 0, 40, 40, score=n) for n in range(7)]
    assert corners(bench, *chain) == [(0, 0), (30, 0), (60, 0), (90, 0)]


def test_a_face_needs_one_side_of_the_least_length(bench):
    face, least = box(50, 50, 10, 10), 16 * MIN_FACE_SIDE
    sizes = (least - 1, least - 1), (least, 16), (16, least)
    assert [len(corners(bench, replace(face, size=size))) for size in sizes] == [0, 1, 1]


def test_the_threshold_follows_the_least_confidence(bench):
    def check():
        for percent in range(101):
            bench.inputs["least_confidence"] = percent
            yield 5 + 1  # the harness has a register too
            assert bench.outputs["threshold"] == random_tables().threshold(percent) & 0xFFFF

    bench.run_compiled(check())


def test_tables_of_zeros_do_not_hang_it(bench):
    bench.run_compiled(bench.write_tables([0] * TABLE_WORDS))
    result = result_of([box(0, 0, 30, 30)], random_outputs(bench.random, random_tables(), 1))
    assert bench.run_compiled(report_on(bench, result, Status.OK, SIZE)).status == Status.ENGINE
