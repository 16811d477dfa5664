"""The Python drivers against the outlets' gateware."""

import runpy
import sys
from contextlib import closing
from dataclasses import asdict, replace
from unittest.mock import MagicMock, Mock

import pytest

from clients.generate import FOLDER
from ffp.sensor.registers import Settings
from ffp.sensor.report import Report, Status
from sim.testbenches.outlets_cases import CLASS_NAMES, random_report

DRIVERS = FOLDER / "python"


@pytest.fixture
def sensor(sensor):
    sensor.publish(random_report(sensor.bench.random, 2))
    return sensor


def example_lines(report):
    return [f"{CLASS_NAMES[face.expression]} at {face.left},{face.top}" for face in report.faces]


def test_each_report_is_of_one_frame_though_frames_keep_coming(pi, changing):
    with pi() as driver:
        for _ in range(5):
            got = driver.read()
            sent = changing.bench.history[got.frame]
            assert (got.status, got.width, got.height) == (sent.status.word, *sent.size)
            named = [asdict(face) | {"expression": CLASS_NAMES[face.expression]} for face in sent.faces]
            assert [face._asdict() for face in got.faces] == named


def test_a_report_is_given_once_and_a_fault_is_new_though_its_frame_is_not(pi, sensor):
    with pi() as driver:
        frame = driver.read().frame
        assert driver.read() is None
        sensor.publish(Report(frame=frame, status=Status.NO_CAMERA, size=(320, 240)))
        assert driver.read() == (frame, "no-camera", 320, 240, [])


@pytest.mark.parametrize("byte", [3, 20, 49, 50], ids=["count", "face", "checksum", "name"])
def test_a_damaged_byte_is_an_error_and_the_next_read_is_right(pi, sensor, byte):
    with pi() as driver:
        sensor.damaged = {sensor.bytes_read + byte}
        with pytest.raises(OSError, match="damaged"):
            driver.read()
        assert [face.expression for face in driver.read().faces] == [
            CLASS_NAMES[face.expression] for face in sensor.bench.history[0].faces
        ]


def test_the_settings_reach_the_sensor(pi, sensor):
    with pi() as driver:
        driver.set_mirror(True)
        driver.set_turns(3)
        driver.set_least_confidence(85)
        driver.set_standby(True)
        driver.single_shot()
        assert sensor.bench.settings == (settings := Settings(continuous=0, mirror=1, turns=3, least_confidence=85))
        driver.set_flip(True)
        driver.set_led(False)
        assert (sensor.bench.settings, sensor.bench.shots) == (replace(settings, flip=1, led=0), 1)
        for wrong in (0.8, 101, -1):
            with pytest.raises(ValueError, match="from 0 to 100"):
                driver.set_least_confidence(wrong)


def test_no_device_or_another_device_is_an_error(pi, sensor):
    with pytest.raises(OSError, match="no acknowledge"):
        pi(address=0x63)
    sensor.damaged = {sensor.bytes_read, sensor.bytes_read + 16}
    with pytest.raises(OSError, match="is not an ffp-vision"):
        pi()


def test_the_raspberry_pis_example_prints_each_face_once(pi, sensor, monkeypatch, capsys):
    monkeypatch.setattr("time.sleep", Mock(side_effect=[None, KeyboardInterrupt]))
    with pytest.raises(KeyboardInterrupt):
        runpy.run_path(DRIVERS / "examples/raspberry_pi_faces.py")
    assert capsys.readouterr().out.splitlines() == example_lines(sensor.bench.history[0])


def test_the_ros_node_publishes_frames_and_not_faults(pi, sensor, monkeypatch):
    """ROS itself is stood in for, so this checks the node's own logic and not its use of ROS."""
    publisher = Mock()
    methods = {"__init__": lambda *_: None, "declare_parameter": lambda _, name, value: Mock(value=value)}
    methods |= {
        "create_publisher": lambda *_: publisher,
        **dict.fromkeys(("create_timer", "get_logger", "get_clock"), Mock()),
    }
    messages = Mock(Detection2D=lambda: Mock(results=[]), Detection2DArray=Mock, ObjectHypothesisWithPose=Mock)
    modules = {"rclpy.node": Mock(Node=type("Node", (), methods)), "vision_msgs.msg": messages}
    for name in ("rclpy", "rclpy.executors", "vision_msgs", *modules):
        monkeypatch.setitem(sys.modules, name, modules.get(name, MagicMock()))
    node = runpy.run_path(FOLDER / "ros2/face_sensor_node.py")["FaceSensorNode"]()
    node.poll()
    node.poll()
    sensor.publish(Report(frame=0, status=Status.NO_CAMERA, size=(320, 240)))
    node.poll()
    node.sensor.close()

    (call,) = publisher.publish.call_args_list
    for detection, face in zip(call.args[0].detections, sensor.bench.history[0].faces, strict=True):
        box, results = detection.bbox, [(each.hypothesis.class_id, each.hypothesis.score) for each in detection.results]
        corner = box.center.position.x - box.size_x / 2, box.center.position.y - box.size_y / 2
        assert (*corner, box.size_x, box.size_y) == (face.left, face.top, face.width, face.height)
        assert results == [("face", face.confidence / 100), (CLASS_NAMES[face.expression], face.score / 100)]


@pytest.mark.slow
@pytest.mark.parametrize("example", ["micropython_faces", "circuitpython_faces"])
def test_the_examples_run_in_micropython(in_micropython, changing, example):
    """CircuitPython's example runs in MicroPython too, on a bus that has CircuitPython's methods and lock."""
    with closing(changing.printed_by(*in_micropython(example))) as lines:
        frames = [list(iter(lines.__next__, "asleep")) for _ in range(6)]
    sent = iter(map(example_lines, changing.bench.history))
    assert all(frame in sent for frame in frames[1:])  # each comes after the one before
    assert sum(map(len, frames)) >= 8
