"""A host takes a running sensor over through its UART's pins, and leaves it to sense again."""

import itertools
import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from ffp import ov7670, wire
from ffp.sensor.report import Status
from hdl.design import design_for
from host import Camera
from host.cli import main
from host.devices.board import opening, session
from host.devices.board.link import BoardReset, Link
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


def test_no_request_is_heard_without_the_attention_signal(judge):
    requests = [wire.Request(wire.Operation.HELLO), *wire.read_memory(0, 64)]
    judge.board.write(bytes(wire.ATTENTION_ZEROS - 1) + b"".join(map(wire.Request.encode, requests, (1, 2))))
    sent = judge.board.wait(judge.board.spec.clock_hz // 30)
    assert b" ok;" in sent and sent.isascii() and wire.DELIMITER not in sent
    Link(Lead(judge.board), "a port", wire.START_BAUD).connect()


def test_a_host_that_has_paused_finds_out_at_once_whether_it_still_has_the_board(judge, monkeypatch):
    link, echo = Link(Lead(judge.board), "a port", None), wire.Request(wire.Operation.HELLO, payload=b"echo")
    monkeypatch.setattr(session, "time", SimpleNamespace(monotonic=lambda: judge.board.seconds))
    idle = link.connect().info.host_idle_ms / 1000
    judge.board.wait(round(0.9 * idle * judge.board.spec.clock_hz))
    assert link.execute([echo])[0].payload == b"echo"
    judge.board.wait(round(1.1 * idle * judge.board.spec.clock_hz))
    with pytest.raises(BoardReset):
        link.execute([echo])
    assert link.faults == 0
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
