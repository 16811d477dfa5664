"""Listening to a serial port."""

import json
import os
import select
import threading
import time

import pytest

from ffp.errors import FfpError
from ffp.sensor.line import to_line
from ffp.sensor.report import Face, Report, Status
from host import Sensor
from host.cli import main
from host.sensor import port, sensor

FACE = Face(
    **{"left": 10, "top": 20, "right": 60, "bottom": 90, "left_x": 25, "left_y": 40, "right_x": 45, "right_y": 41},
    **{"confidence": 98, "facing": 1, "expression": 0, "score": 96},
)
SEEN = {
    "box": [10, 20, 50, 70],
    "confidence": 0.98,
    "facing": True,
    "emotion": "happy",
    "score": 0.96,
    "eyes": [[25, 40], [45, 41]],
}
GONE = FfpError("the serial port failed")


def line(frame, status=Status.OK):
    return to_line(Report(frame=frame, status=status, size=(320, 240), faces=() if status else (FACE,)), ["happy"])


class Script:
    """A port that gives each piece in turn, or raises it. A number is seconds of silence. It has no `write`."""

    def __init__(self, pieces):
        self.pieces, self.now, self.closed = list(pieces), 0.0, False

    def read(self, timeout):
        piece = self.pieces.pop(0) if self.pieces else timeout
        if isinstance(piece, Exception):
            raise piece
        self.now += 0.001 if isinstance(piece, bytes) else timeout
        if not isinstance(piece, bytes) and piece > timeout:
            self.pieces.insert(0, piece - timeout)
        return piece if isinstance(piece, bytes) else b""

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def close(self):
        self.closed = True


@pytest.fixture
def plug(monkeypatch):
    def plug(*pieces):
        script = Script(pieces)
        monkeypatch.setattr(sensor, "SerialTransport", lambda _: script)
        monkeypatch.setattr(port, "time", script)
        return script

    return plug


def heard(frames):
    with Sensor("a port", frames=frames) as listener:
        return [(reading["frame"], reading["status"], len(reading["faces"])) for reading in listener]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("joined_at", [1, 9, -3, -1])
def test_joining_in_the_middle_of_a_line_loses_only_that_line(plug, joined_at):
    script = plug(*(bytes([byte]) for byte in line(1)[joined_at:] + line(2)), line(3) + line(4))
    assert heard(3) == [(2, "ok", 1), (3, "ok", 1), (4, "ok", 1)]
    assert script.closed


def test_no_damaged_line_gives_a_face(plug):
    whole = line(2)
    flipped = [whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :] for at in range(len(whole) - 2)]
    lost = [whole[:at] + whole[at + 1 :] for at in range(len(whole) - 2)]
    plug(line(1), *flipped, *lost, b"\xff" * 100_000, whole[:20], line(3))
    with pytest.warns(UserWarning, match="damaged lines"):
        assert heard(2) == [(1, "ok", 1), (3, "ok", 1)]


def test_unplugging_is_told_at_once_and_listening_goes_on(plug):
    plug(line(1), line(2)[:30], *[GONE] * 31, line(7)[30:], line(8))
    assert heard(4) == [(1, "ok", 1), (None, "unplugged", 0), (None, "unplugged", 0), (8, "ok", 1)]


def test_a_reader_that_falls_behind_is_given_no_old_faces(plug):
    script, frames = plug(line(1) + line(2) + line(3), line(4) * 9, line(5), line(29)[9:] + line(30)), []
    for reading in Sensor("a port", frames=3):
        frames.append(reading["frame"])
        script.sleep(0.3)
    assert frames == [1, 2, 30]


def test_a_slow_reader_that_misses_standby_is_not_left_with_the_last_faces(plug):
    script, statuses = plug(line(1) + line(2, Status.STANDBY), 3, line(9)), []
    for reading in Sensor("a port", frames=2):
        statuses.append(reading["status"])
        script.sleep(1)
    assert statuses == ["ok", "silent"]


def test_a_board_that_starts_again_says_so(plug):
    plug(*[line(0, Status.STARTING), line(1)] * 2)
    assert heard(3) == [(1, "ok", 1), (0, "starting", 0), (1, "ok", 1)]


def test_silence_is_told_unless_the_sensor_is_in_standby(plug):
    plug(line(1), 3, line(2, Status.STANDBY), 60, line(3))
    assert heard(4) == [(1, "ok", 1), (None, "silent", 0), (2, "standby", 0), (3, "ok", 1)]


@pytest.mark.parametrize(
    ("pieces", "message"),
    [((), "nothing came from a port in 5 s"), ((b"Booting\r\n",) * 3, "27 bytes came .* 115,200")],
)
def test_a_port_with_no_sensor_is_an_error(plug, pieces, message):
    plug(*pieces)
    with pytest.raises(FfpError, match=message):
        heard(1)


@pytest.mark.parametrize("status", [status for status in Status if status > Status.STANDBY])
def test_each_fault_is_explained_once_and_fails_the_command(plug, capsys, status):
    plug(line(0, Status.STARTING), line(1), line(1, status), line(1, status))
    assert main(["sensor", "--device", "a port", "--frames", "3"]) == 1
    printed = capsys.readouterr()
    assert [row.split() for row in printed.out.splitlines()[1:]] == [
        ["1", "10", "20", "50", "70", "happy", "0.96", "0.98", "yes", "-"]
    ]
    assert printed.err.startswith(f"ffp: {status.word}: ") and printed.err.count("\n") == 1
    assert "does not know" not in printed.err


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_the_command_reads_a_real_port_and_sends_it_nothing(capsys):
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    done = threading.Event()

    def talk():
        while not done.is_set():
            os.write(ours, line(5))
            time.sleep(0.01)

    (talker := threading.Thread(target=talk)).start()
    try:
        assert main(["sensor", "--device", os.ttyname(theirs), "--frames", "2", "--json"]) == 0
        assert not select.select([ours], [], [], 0)[0]
    finally:
        done.set()
        talker.join()
        os.close(ours)
        os.close(theirs)
    readings = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert readings == [{"frame": 5, "latency_ms": None, "status": "ok", "faces": [SEEN]}] * 2
