"""`ffp selftest` on the virtual board, sound and with one fault at a time."""

import os
from dataclasses import replace

import pytest

from boards import load_board
from ffp import frame_store, wire
from ffp.gateware import STAGE_SIZES, BoardInfo
from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from ffp.model_file import load_model
from ffp.wire import Kind, Operation, Reply, Request
from hdl.design import design_for
from host.cli import main
from host.devices.board import opening
from host.devices.board.link import Link
from sim.board.cables import Cable, LimitedAdapter, NoisyCable, TimedAdapter, pseudo_terminal
from sim.board.virtual_board import VirtualBoard

CHECKS = ["link", "memory", "speed", *STAGE_SIZES, "detector"]


class Printed(str):
    @property
    def verdicts(self):
        return dict(line.split()[:2] for line in self.splitlines() if line.split()[0] in CHECKS)


@pytest.fixture(scope="module")
def design():
    return design_for(load_board("de0nano"), model=load_model("default"), cascade=load_cascade(DEFAULT_CASCADE))


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs the command, with `transport` in the place of a serial port."""

    def run(transport, *options, status):
        monkeypatch.setattr(opening, "SerialTransport", lambda _: transport)
        assert main(["selftest", "--device", "PORT" if transport else "sim", *options]) == status
        return Printed(capsys.readouterr().out)

    return run


def stopped_at(check):
    at = CHECKS.index(check)
    return dict(zip(CHECKS, ["ok"] * at + ["FAILED"] + ["skipped"] * len(CHECKS), strict=False))


def spoil_requests(monkeypatch, spoil):
    """Before the CRC is added, so to the host it is the board that does the wrong thing."""
    encode = Request.encode
    monkeypatch.setattr(Request, "encode", lambda request, sequence: encode(spoil(request), sequence))


def test_a_sound_board_passes(run):
    printed = run(None, status=0)
    assert printed.verdicts == dict.fromkeys(CHECKS, "ok")
    assert "capture setting 1" in printed


def test_a_board_with_one_core_and_no_sdram(run):
    printed = run(None, "--board", "icebreaker", status=0)
    assert printed.verdicts == dict.fromkeys(CHECKS, "ok") | dict.fromkeys(
        ["skin", "haar", "gabor", "detector"], "skipped"
    )
    assert "inside the FPGA; 14 address bits" in printed


def test_a_core_that_could_not_be_tested_does_not_pass(run):
    printed = run(None, "--board", "icebreaker", "--model", "default", status=1)
    assert printed.verdicts["network"] == "FAILED"
    assert "does not fit this core" in printed


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_through_a_serial_port(echo_board, capsys):
    with pseudo_terminal(echo_board()) as port:
        assert main(["selftest", "--device", port]) == 0
    assert "echoed at 1,500,000 baud" in capsys.readouterr().out


def test_a_silent_port(run, echo_board):
    class Cut(Cable):
        def spoil(self, content):
            return b""

    printed = run(Cut(echo_board()), status=1)
    assert printed.verdicts == stopped_at("link")
    assert "does not answer" in printed and "TX" in printed


def test_another_release_s_bitstream(run, echo_board, monkeypatch):
    board, decode = echo_board(), BoardInfo.from_bytes
    monkeypatch.setattr(BoardInfo, "from_bytes", lambda content: decode(b"\x63" + content[1:]))
    printed = run(board, status=1)
    assert printed.verdicts == stopped_at("link")
    assert "version 99" in printed and "TX" not in printed


def test_a_late_sdram_passes_with_its_capture_setting(run, echo_board):
    assert "capture setting 3" in run(echo_board(lateness=2), status=0)


@pytest.mark.slow
def test_an_sdram_that_no_capture_suits(run, echo_board):
    printed = run(echo_board(lateness=3), status=1)
    assert printed.verdicts == stopped_at("memory")
    assert "--sdram-phase" in printed


@pytest.mark.parametrize("bit", [9, 23])
def test_a_dead_address_line(run, echo_board, monkeypatch, bit):
    def spoil(request):
        addressed = request.operation in (Operation.WRITE, Operation.READ)
        return replace(request, argument=request.argument & ~(1 << bit)) if addressed else request

    spoil_requests(monkeypatch, spoil)
    printed = run(echo_board(), status=1)
    assert printed.verdicts == stopped_at("memory")
    assert f"address bit {bit} " in printed


@pytest.mark.parametrize(("below", "message"), [(frame_store.CASCADE_ADDRESS, "data bits: 3\n"), (1 << 24, "SDRAM")])
def test_a_stuck_data_bit(run, echo_board, monkeypatch, below, message):
    def spoil(request):
        if request.operation != Operation.WRITE or request.argument >= below:
            return request
        return replace(request, payload=bytes(byte | 8 * (at % 2 == 0) for at, byte in enumerate(request.payload)))

    spoil_requests(monkeypatch, spoil)
    printed = run(echo_board(), status=1)
    assert printed.verdicts == stopped_at("memory")
    assert message in printed


def test_the_best_rate_is_reported_and_one_beyond_the_adapter_fails(run, echo_board):
    def adapter():
        return LimitedAdapter(TimedAdapter(echo_board(), latency=0.001), 1_000_000)

    assert "echoed at 1,000,000 baud" in run(adapter(), status=0)
    printed = run(adapter(), "--baud", "1500000", status=1)
    assert printed.verdicts == stopped_at("speed")
    assert "lower --baud" in printed


def test_faults_that_the_driver_would_hide_are_reported(run, echo_board, monkeypatch):
    cable, connect = NoisyCable(TimedAdapter(echo_board(), latency=0.001), rate=0), Link.connect

    def connect_then_add_noise(link):
        connection = connect(link)
        cable.rate = 1 / 5000 if cable.baud > wire.START_BAUD else 0
        return connection

    monkeypatch.setattr(Link, "connect", connect_then_add_noise)
    printed = run(cable, status=1)
    assert printed.verdicts == stopped_at("speed")
    assert "sent again" in printed


def flipped(result):
    return bytes([result[0] ^ 1]) + result[1:]


@pytest.mark.parametrize(
    ("cores", "spoil"),
    [
        (list(STAGE_SIZES), flipped),
        *(pytest.param([core], flipped, marks=pytest.mark.slow) for core in STAGE_SIZES),
        pytest.param(list(STAGE_SIZES), lambda result: result[1:], marks=pytest.mark.slow),
    ],
)
def test_cores_with_a_wrong_bit_or_a_lost_byte(run, design, monkeypatch, cores, spoil):
    doomed, encode, decode = set(), Request.encode, Reply.decode

    def note_job(request, sequence):
        if request.operation == Operation.RUN and list(design.spec.cores)[request.core] in cores:
            doomed.add(sequence)
        return encode(request, sequence)

    def spoil_result(frame):
        reply = decode(frame)
        if reply and reply.kind in (Kind.PART, Kind.DONE) and reply.payload and reply.sequence in doomed:
            doomed.remove(reply.sequence)
            return replace(reply, payload=spoil(reply.payload))
        return reply

    monkeypatch.setattr(Request, "encode", note_job)
    monkeypatch.setattr(Reply, "decode", spoil_result)
    printed = run(VirtualBoard.of(design), status=1)
    failed = [*cores, "detector"] if "network" in cores else cores
    assert printed.verdicts == dict.fromkeys(CHECKS, "ok") | dict.fromkeys(failed, "FAILED")
    assert "--clock" in printed


def test_a_wrong_call(tmp_path, capsys):
    for device, message in (("model", "serial port or sim"), (str(tmp_path / "port"), "cannot open the serial port")):
        assert main(["selftest", "--device", device]) == 2
        assert message in capsys.readouterr().err
