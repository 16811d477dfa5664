"""The whole video path at 640x480, at the slowest system clock and with the memory as busy as it can be made."""

from dataclasses import replace

import numpy as np
import pytest

from ffp.camera import MIN_CLOCK_MHZ
from ffp.errors import FfpError
from ffp.sensor.report import MAX_FACES, Report, Status
from ffp.video import Screen, labels
from sim.chips.monitor import pictures
from sim.testbenches.video_cases import PIN_BITS, VideoBench, frame_in, random_report, report_drives, table_drives

DVI, VGA = Screen(socket="dvi"), Screen(socket="vga")
FRAME, UPRIGHT, TURNED = DVI.timing.frame_clocks, (320, 240), (240, 320)
NAMES = ("happy", "W" * 15, "i", "jiggy (2)", "fröhlich")


def bench_for(screen=DVI, mhz=MIN_CLOCK_MHZ):
    return VideoBench(screen, NAMES, clock_hz=mhz * 10**6, hogs=8)


def fault(status):
    return Report(frame=1, status=status, size=TURNED)


def expected(report, slot, screen=DVI):
    return screen.draw(report, frame_in(slot, report.size), NAMES)


def shown_by(bench, screen=DVI):
    """From the second frame on."""
    try:
        return list(pictures(bench.watched[100:], screen))
    except FfpError as error:
        raise AssertionError(error) from None


def check(reports, screen=DVI, mhz=MIN_CLOCK_MHZ):
    """Each comes in the middle of a frame, which must not show it, and is all that the next frame shows."""
    bench = bench_for(screen, mhz)
    for number, report in enumerate(reports):
        bench.wait_until((number + 0.5) * FRAME)
        bench.play(report_drives(report, number % 6), gap=number % 3)
    bench.wait_until((len(reports) + 1.01) * FRAME)
    shown = shown_by(bench, screen)
    assert len(shown) == len(reports)
    for number, (report, picture) in enumerate(zip(reports, shown, strict=True)):
        assert np.array_equal(picture, expected(report, number % 6, screen)), report
    return bench


def test_faces_faults_and_turned_frames_equal_the_spec():
    rng = np.random.default_rng(0)
    upright, turned = (
        [random_report(rng, size, MAX_FACES, len(NAMES)) for _ in range(2)] for size in (UPRIGHT, TURNED)
    )
    check([*upright, fault(Status.NO_CAMERA), *turned, replace(upright[0], faces=())])


def test_the_most_painting_that_a_row_can_need_is_done_in_time():
    (face,) = random_report(np.random.default_rng(0), UPRIGHT, 1, 1).faces
    widest = replace(face, left=0, right=320, top=3, bottom=5, expression=1)
    faces = tuple(replace(widest, left=number, left_y=3, right_y=4) for number in range(MAX_FACES))
    check([Report(frame=0, status=Status.OK, size=UPRIGHT, faces=faces)])


def test_a_slot_is_held_from_its_report_until_its_last_frame_is_over():
    report = random_report(np.random.default_rng(1), UPRIGHT, 1, 1)
    held = check([report, report, fault(Status.HOST)]).watched >> PIN_BITS
    for start, end, slots in [(0, 0.5, 0), (0.5, 1.5, 0b01), (1.5, 2, 0b11), (2, 2.5, 0b10), (2.5, 3, 0b10), (3, 4, 0)]:
        assert set(held[round(start * FRAME) + 10 : round(end * FRAME) - 10]) == {slots}


def test_a_report_that_is_still_arriving_waits_for_the_next_frame_and_replaces_one_never_shown():
    rng, bench = np.random.default_rng(2), bench_for()
    first, dropped, late = (random_report(rng, UPRIGHT, 3, len(NAMES)) for _ in range(3))
    bench.play(report_drives(first, 0))
    bench.wait_until(1.5 * FRAME)
    bench.play(report_drives(dropped, 1))
    bench.wait_until(2 * FRAME - 1000)
    bench.play(report_drives(late, 2), gap=60)
    bench.wait_until(4.01 * FRAME)
    shown = shown_by(bench)
    assert np.array_equal(shown, [expected(first, 0), expected(first, 0), expected(late, 2)])


def test_it_says_that_it_is_starting_whatever_a_damaged_table_holds():
    bench = bench_for()
    bench.play(table_drives([0x155] * (2 * labels.WORDS)))
    bench.wait_until(2.01 * FRAME)
    (picture,) = shown_by(bench)
    assert np.array_equal(picture, DVI.draw(fault(Status.STARTING)))


def test_vga_at_100_mhz():
    check([random_report(np.random.default_rng(3), UPRIGHT, 4, len(NAMES))], VGA, 100)


@pytest.mark.slow
@pytest.mark.parametrize("mhz", [MIN_CLOCK_MHZ, 72, 100])
def test_many_reports_and_every_message(mhz):
    rng = np.random.default_rng(mhz)
    reports = [random_report(rng, size, MAX_FACES, len(NAMES)) for size in (UPRIGHT, TURNED) * 8]
    check(reports + [fault(status) for status in Status if status != Status.OK], mhz=mhz)
