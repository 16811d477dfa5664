"""The clients on the pins of a whole sensor, which starts from its flash and looks at a still picture."""

import itertools
from contextlib import closing
from dataclasses import asdict

import pytest

from ffp.sensor.image import flash_image
from ffp.sensor.registers import Settings
from sim.board.sensor_board import SensorBoard
from sim.chips.camera import CameraChip
from sim.faults.small_sensor import CAMERA, LEADING_LINES, noise_pictures, random_sensor, small_design

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def spec():
    return random_sensor(0)


@pytest.fixture(scope="module")
def picture(spec):
    return next(picture for picture in noise_pictures(0) if len(spec.faces(picture)) >= 2)


@pytest.fixture
def two_frames(spec, picture):
    return 2 * [f"{spec.names[face.expression]} at {face.left},{face.top}" for face in spec.faces(picture)]


@pytest.fixture
def sensor(bus_to, spec, picture):
    """It has only just been switched on. Time passes between transfers, as it would for a program that polls."""
    design, camera = small_design(), CameraChip(itertools.repeat(picture), CAMERA)
    camera.leading_lines = LEADING_LINES
    with closing(SensorBoard(design, flash_image(spec, design.spec), camera)) as board:
        bus = bus_to(board.i2c)
        bus.before_start = lambda: board.run(0.002)
        yield bus


def test_the_arduino_example_prints_the_models_faces(on_uno, sensor, two_frames):
    with closing(sensor.printed_by(on_uno(1))) as lines:
        assert list(itertools.islice(lines, len(two_frames))) == two_frames


def test_the_micropython_example_prints_the_models_faces(in_micropython, sensor, two_frames):
    with closing(sensor.printed_by(*in_micropython("micropython_faces"))) as lines:
        printed = (line for line in itertools.islice(lines, 500) if line != "asleep")
        assert list(itertools.islice(printed, len(two_frames))) == two_frames


def test_a_raspberry_pi_gets_the_models_faces_and_a_single_shot_with_its_settings(pi, spec, picture):
    def next_report(status):
        reports = (driver.read() for _ in range(500))
        return next(report for report in reports if report and report.status == status)

    def faces_with(settings):
        return [asdict(face) | {"expression": spec.names[face.expression]} for face in spec.faces(picture, settings)]

    with pi() as driver:
        assert [face._asdict() for face in next_report("ok").faces] == faces_with(Settings())
        driver.set_standby(True)
        driver.set_mirror(True)
        driver.set_turns(2)
        assert next_report("standby").faces == []
        driver.single_shot()
        shot = [face._asdict() for face in next_report("ok").faces]
        assert shot == faces_with(Settings(mirror=1, turns=2)) != faces_with(Settings())
        assert [driver.read() for _ in range(10)] == [None] * 10
