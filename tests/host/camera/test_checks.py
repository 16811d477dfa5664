"""The camera's part of `ffp selftest`, sound and with one fault at a time."""

import numpy as np
import pytest

from ffp.camera import REPORT
from ffp.errors import FfpError
from ffp.ov7670 import Register
from ffp.wire import JOB_TRAILER, Kind, Reply
from host.camera.checks import CameraChecks
from host.cli import main
from host.devices.board.link import Link
from sim.chips.camera import HREF, VSYNC, CameraChip


def run(virtual):
    checks = CameraChecks(Link(virtual, "PORT"))
    return [checks.identity(), checks.timing(), checks.bars()]


def test_a_sound_camera_passes(board_file, capsys):
    assert main(["selftest", "--device", "sim", "--board", board_file]) == 0
    lines = capsys.readouterr().out.splitlines()[-4:-1]
    assert [line.split()[:2] for line in lines] == [["camera", "ok"], ["frames", "ok"], ["bars", "ok"]]
    assert "24.0 MHz; 80 lines" in lines[1] and "255, 226, 179, 150, 105, 76, 29, 0" in lines[2]


def test_a_build_that_should_have_a_camera_and_has_none_fails(echo_board, plug, capsys):
    plug(echo_board())
    assert main(["selftest", "--device", "PORT", "--camera"]) == 1
    assert "build it with --camera" in capsys.readouterr().out


@pytest.mark.slow
def test_a_lost_reply_is_not_blamed_on_the_board(virtual, monkeypatch):
    decode, reports = Reply.decode, []

    def lose_the_third_report(frame):
        reply = decode(frame)
        if reply and reply.kind == Kind.DONE and len(reply.payload) == REPORT.size + JOB_TRAILER.size:
            reports.append(reply)
            return None if len(reports) == 3 else reply
        return reply

    monkeypatch.setattr(Reply, "decode", lose_the_third_report)
    assert "80 lines" in run(virtual)[1]
    assert len(reports) > 3


def test_another_chip(virtual):
    virtual.camera.bus.registers[Register.VER] = 0x21
    with pytest.raises(FfpError, match="id is 7621"):
        run(virtual)


def exchanged(pins):
    return pins & ~np.uint16(0xC0) | pins >> 1 & 0x40 | pins << 1 & 0x80


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (exchanged, "D0 to D7, and their order"),
        slow(lambda pins: pins & ~np.uint16(VSYNC), "check VSYNC"),
        slow(lambda pins: pins & ~np.uint16(HREF), "check HREF"),
        slow(lambda pins: pins | np.uint16(0x80), "D0 to D7, and their order"),
        slow(lambda pins: pins ^ np.random.default_rng(0).integers(2, size=len(pins), dtype=np.uint16) << 6, "uneven"),
        slow(lambda pins: np.delete(pins, np.flatnonzero(pins & HREF)[999]), "wrong length"),
    ],
)
def test_a_faulty_wire_is_named(virtual, spoil, message):
    sound = virtual.camera.next_frame
    virtual.camera.next_frame = lambda: spoil(sound())
    with pytest.raises(FfpError, match=message):
        run(virtual)


@pytest.mark.slow
@pytest.mark.parametrize(("hertz", "message"), [(0, "no pixel clock"), (12e6, "12.0 MHz.*check XCLK")])
def test_a_missing_or_wrong_clock(virtual, monkeypatch, hertz, message):
    monkeypatch.setattr(CameraChip, "clock_hz", hertz)
    with pytest.raises(FfpError, match=message):
        run(virtual)
