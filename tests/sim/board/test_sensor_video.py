"""Whole sensor builds with a monitor, at their pins, in front of a scene that changes with every frame."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from boards import load_board
from ffp.sensor.report import Report, Status
from ffp.sensor.spec import SensorSpec
from hdl.design import design_for, least_frame_words
from host.images import read_image
from host.sample import PHOTO
from sim.board.sensor_rig import SensorRig
from sim.chips.camera import stored_frame

pytestmark = pytest.mark.slow

FRAMES, DE0NANO = 4, load_board("de0nano").with_video()


def in_block_ram():
    return replace(DE0NANO, sdram={}, frame_words=least_frame_words(DE0NANO), monitor="dvi")


def in_a_wide_sdram():
    sdram = {**DE0NANO.sdram, "data_bits": 32, "rows": 2048, "columns": 256, "cas_latency": 2}
    return replace(DE0NANO, sdram=sdram, clock_mhz=72, monitor="dvi")


@pytest.mark.parametrize(
    "make", [lambda: DE0NANO, in_block_ram, in_a_wide_sdram], ids=["sdram", "block RAM", "32 bits"]
)
def test_every_frame_is_shown_whole_with_its_own_faces_until_the_camera_is_unplugged(make):
    design, sensor = design_for(make()), replace(SensorSpec.chosen(), settling_frames=1)
    screen, four_faces = design.spec.video, np.tile(read_image(PHOTO)[30:150, 80:240], (2, 2, 1))
    scene = [np.roll(four_faces, 5 * number, axis=1) for number in range(FRAMES + 1)]
    greys = [stored_frame(picture, design.spec.camera) for picture in scene]
    reports = [sensor.report(grey, number) for number, grey in enumerate(greys, 1)]
    assert [len(report.faces) for report in reports] == [4] * len(scene)

    rig = SensorRig(design, sensor, iter(scene))
    heard = list(itertools.islice((each for each in rig if each.latency), FRAMES))
    assert [each.report for each in heard] == [report.describe(sensor.names) for report in reports[:FRAMES]]
    shown = rig.board.screens(since=heard[0].readable - 0.018)
    rig.board.camera = None
    rig.board.run(0.3)
    shown += rig.board.screens(since=rig.board.seconds)

    def message(status):
        return screen.draw(Report(frame=0, status=status, size=(0, 0)))

    pictures = [screen.draw(report, grey, sensor.names) for report, grey in zip(reports[:FRAMES], greys, strict=False)]
    expected = [message(Status.STARTING), *pictures, message(Status.NO_CAMERA)]
    order = [next(at for at, each in enumerate(expected) if np.array_equal(each, picture)) for picture in shown]
    assert order == sorted(order)
    assert set(order) >= {*range(FRAMES), FRAMES + 1}
