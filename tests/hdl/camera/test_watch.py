import pytest

from ffp.sensor.report import Status
from hdl.camera.watch import Watch
from sim.testbenches.ports import PortHarness, play
from sim.testbenches.sensor_block_cases import watches_the_camera


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (0x0D, Status.CAMERA_RESET),
        (0xFF, Status.NO_CAMERA),
        (0x00, Status.NO_CAMERA),
        (0x04, Status.BAD_FRAME),
        (0xC5, Status.OK),  # in bits that may not read as written
    ],
)
def test_a_reset_a_silent_bus_and_a_run_of_bad_frames_are_told_apart(answer, fault):
    play(PortHarness(Watch()), lambda ports: watches_the_camera(ports, answer, fault))
