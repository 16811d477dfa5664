"""A host takes a running sensor over through its UART's pins, and leaves it to sense again."""

import itertools
import json

import numpy as np
import pytest
from PIL import Image

from ffp import ov7670
from ffp.sensor.report import Status
from hdl.design import design_for
from host import Camera
from host.cli import main
from host.devices.board import opening
from host.devices.board.link import Link
from host.images import read_image
from host.sample import PHOTO
from sim.board.cables import Cable
from sim.board.sensor_rig import read_report
from sim.chips.i2c import I2cMaster
from sim.faults.judge import Judge
from sim.faults.small_sensor import BOARD, LEADING_LINES, noise_pictures, random_sensor


class Lead(Cable):
    """Closing it leaves the board powered, and the terminal at the sensor's own rate."""

    def close(self):
        self.baud = self.inner.spec.start_baud


@pytest.fixture
def judge(monkeypatch):
    """Whatever the test does, the sensor must then have said that it has a host, and later give right faces again."""
    judge = Judge(design_for(BOARD), random_sensor(0), noise_pictures(0), 4 * LEADING_LINES)
    judge.await_result()
    monkeypatch.setattr(opening, "SerialTransport", lambda _: Lead(judge.board))
    yield judge
    report = read_report(judge.board, I2cMaster())
    assert (report.status, report.faces, judge.board.pin("face")) == (Status.HOST, (), False)
    judge.await_result()


def test_a_host_s_first_request_is_answered(judge):
    link = Link(Lead(judge.board), "a port", None)
    assert link.connect().info.cores == judge.board.spec.cores
    link.close()


@pytest.mark.slow
def test_selftest(judge, capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(judge.board.camera, "leading_lines", ov7670.LEADING_LINES)  # it checks the frames' length
        assert main(["selftest", "--device", "a port"]) == 0, capsys.readouterr().out


@pytest.mark.slow
def test_analyze(judge, capsys, tmp_path):
    Image.open(PHOTO).resize((128, 96)).save(photo := str(tmp_path / "small.png"))
    assert [main(["analyze", photo, "--json", "--device", device]) for device in ("a port", "model")] == [0, 0]
    on_board, on_model = map(json.loads, capsys.readouterr().out.splitlines())
    assert on_board["faces"] == on_model["faces"] != []
    assert on_board["ran_on"]["detect"] != on_model["ran_on"]["detect"]


@pytest.mark.slow
def test_live_with_the_camera(judge):
    camera, scene = judge.board.camera, judge.board.camera.scene
    camera.scene = itertools.repeat(np.asarray(Image.fromarray(read_image(PHOTO)[40:165, 85:235]).resize((96, 80))))
    with Camera("a port") as hosted:
        assert [len(sighting.faces) for sighting in itertools.islice(hosted, 3)] == [1, 1, 1]
    camera.scene = scene
