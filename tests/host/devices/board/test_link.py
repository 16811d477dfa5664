import os
import random
from collections import deque

import pytest

from ffp import wire
from ffp.errors import FfpError
from host.devices.board.link import BoardReset, Link
from host.devices.board.transport import SerialTransport
from sim.board.cables import Cable, LimitedAdapter, NoisyCable, SlowAdapter, pseudo_terminal
from sim.testbenches.echo_core import JOB

posix = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")


def connected(transport, **options):
    link = Link(transport, "the board", **options)
    link.connect()
    return link


def round_trip(link, rng, size=1500):
    """Uploads, runs jobs and reads back, and checks every answer."""
    address, content, addend = rng.randrange(1 << 23), rng.randbytes(2 * (size // 2)), rng.randrange(256)
    lengths = [rng.choice([0, 1, 127, 128, 129, 300]) for _ in range(3)]
    uploads = wire.write_memory(address, content) + wire.write_table(1, bytes([addend, 0, 0, 0]))
    jobs = [wire.run_job(1, JOB.to_bytes(address=address + start, words=words)) for start, words in enumerate(lengths)]
    answers = link.execute(uploads + jobs + wire.read_memory(address, 100))[len(uploads) :]
    for start, (words, answer) in enumerate(zip(lengths, answers, strict=False)):
        assert list(answer.payload) == [(byte + addend) % 256 for byte in content[2 * start :: 2][:words]]
        assert words * 9 <= answer.cycles <= words * 20 + 2
    assert b"".join(answer.payload for answer in answers[len(jobs) :]) == content[:200]


def survive(link, cable, faults):
    """Returns how many round trips ended in an error. Any other is checked."""
    rng, errors = random.Random(0), 0
    while cable.faults < faults:
        try:
            if not link.connected:
                link.connect()
            round_trip(link, rng)
        except FfpError:
            errors += 1
    cable.rate = 0
    link.connect()
    round_trip(link, rng)
    return errors


def test_a_clean_link_needs_no_retry_and_a_long_result_loses_nothing(echo_board):
    link, content = connected(echo_board(uart=True)), random.Random(0).randbytes(8000)
    assert link.transport.baud == 1_500_000
    short = wire.run_job(0, JOB.to_bytes(address=0, words=1))
    jobs = [wire.run_job(0, JOB.to_bytes(address=0, words=4000)), *[short] * 100]
    answers = link.execute(wire.write_memory(0, content) + jobs + wire.write_memory(9000, content))
    long = next(answer for answer in answers if answer.payload)
    assert (long.payload, link.faults) == (content[::2], 0)
    assert long.cycles < 4000 * 14  # though the UART took 80 clocks for each of those bytes


def test_writes_in_the_background_never_overflow_the_board_s_queue(echo_board):
    link, rng = connected(echo_board(uart=True)), random.Random(0)
    first, second = rng.randbytes(4000), rng.randbytes(40_000)
    link.execute(wire.write_memory(0, first))
    meanwhile = deque(wire.write_memory(9000, second))
    for _ in range(30):
        lengths = rng.choices([1, 200, 2000], k=rng.randint(1, 3))
        answers = link.execute([wire.run_job(0, JOB.to_bytes(address=0, words=words)) for words in lengths], meanwhile)
        assert [answer.payload for answer in answers] == [first[::2][:words] for words in lengths]
        if not meanwhile:
            break
    stored = b"".join(answer.payload for answer in link.execute(wire.read_memory(9000, 20_000)))
    assert (stored, link.faults) == (second, 0)


@pytest.mark.parametrize("faults", [500, pytest.param(10_000, marks=pytest.mark.slow)])
def test_recovers_from_faults(echo_board, faults):
    cable = NoisyCable(echo_board(), rate=1 / 2500)
    assert survive(Link(cable, "the board"), cable, faults) <= faults / 500


def test_a_hopeless_cable_gives_errors_and_no_wrong_answer(echo_board):
    cable = NoisyCable(echo_board(), rate=0)
    link = connected(cable)
    cable.rate = 1 / 100
    assert survive(link, cable, 1000) > 0


def test_recovers_from_faults_through_the_uart(echo_board):
    cable = NoisyCable(echo_board(uart=True), rate=1 / 3000)
    assert survive(Link(cable, "the board"), cable, 15) == 0


@posix
@pytest.mark.parametrize("faults", [60, pytest.param(10_000, marks=pytest.mark.slow)])
def test_recovers_from_faults_through_a_pseudo_terminal(echo_board, faults):
    cable = NoisyCable(echo_board(), rate=1 / 2500)
    with pseudo_terminal(cable) as port:
        link = Link(SerialTransport(port), port, silence=0.15)
        assert survive(link, cable, faults) <= faults / 50
        link.transport.close()


def test_settles_on_the_best_rate_that_the_adapter_passes(echo_board):
    link = connected(LimitedAdapter(echo_board(uart=True), 921_600))
    assert link.transport.baud == 921_600
    round_trip(link, random.Random(0))


def test_a_given_rate_is_used_or_refused(echo_board):
    assert connected(echo_board(uart=True), baud=460_800).transport.baud == 460_800
    with pytest.raises(FfpError, match="cannot run at 3000000 baud; it can at 1500000"):
        connected(echo_board(uart=True), baud=3_000_000)
    with pytest.raises(FfpError, match="at 1000000 baud"):
        connected(LimitedAdapter(echo_board(uart=True), 921_600), baud=1_000_000)


def test_a_new_host_takes_over_from_one_killed_at_a_high_rate(echo_board):
    board = echo_board(uart=True)
    connected(board)
    requests = [wire.Request(wire.Operation.HELLO), wire.run_job(0, JOB.to_bytes(address=0, words=60_000))]
    board.write(b"".join(request.encode(number) for number, request in enumerate(requests)) + b"\x30half a packet")
    board.wait(20_000)
    board.baud = wire.START_BAUD
    round_trip(connected(board), random.Random(0))


@pytest.mark.parametrize("uart", [False, True])
def test_a_reset_is_noticed_and_clears_the_tags(echo_board, uart):
    board = echo_board(uart)
    link = connected(board)
    link.execute(wire.write_memory(wire.TAGS_ADDRESS, b"kept") + wire.write_table(0, bytes(4)))
    assert link.connect().tags[:4] == b"kept"
    board.reset()
    with pytest.raises(BoardReset):
        link.execute(wire.read_memory(0, 1))
    connection = link.connect()
    assert not any(connection.tags)
    assert connection.table_written
    round_trip(link, random.Random(0))


def test_finds_the_capture_that_suits_the_sdram(echo_board):
    link = Link(echo_board(lateness=2), "the board")
    assert link.connect().capture == wire.NOMINAL_CAPTURE + 2
    round_trip(link, random.Random(0))


@pytest.mark.slow
def test_an_sdram_that_no_capture_suits_is_named(echo_board):
    with pytest.raises(FfpError, match="SDRAM does not give back"):
        connected(echo_board(lateness=3))


def test_uploads_fill_the_line_despite_a_slow_adapter(echo_board):
    board = echo_board(uart=True)
    link, content = connected(SlowAdapter(board, 0.016), baud=1_500_000), random.Random(0).randbytes(320 * 240)
    start = board.clocks
    link.execute(wire.write_memory(0, content))
    assert len(content) * 10 / board.baud / ((board.clocks - start) / board.spec.clock_hz) > 0.92


@pytest.mark.parametrize("chatter", [b"", b"\0", b"$GPGGA,123519,4807.038,N\r\n"])
def test_a_port_with_no_board_gives_a_clear_error(echo_board, chatter):
    class Stranger(Cable):
        def read(self, timeout):
            return chatter

    with pytest.raises(FfpError, match="check the port, the wiring"):
        connected(Stranger(echo_board()), silence=0.01)


def test_a_job_that_never_ends_gives_a_clear_error(echo_board):
    class Stuck(Cable):
        """Repeats a heartbeat of the job for ever."""

        beat = b""

        def read(self, timeout):
            if self.beat:
                return self.beat
            content = self.inner.read(timeout)
            if (reply := wire.Reply.decode(content[:-1])) and reply.kind == wire.Kind.PART and len(reply.payload) < 128:
                self.beat = content
            return content

    link = connected(Stuck(echo_board()))
    with pytest.raises(FfpError, match="did not end"):
        link.execute([wire.run_job(0, JOB.to_bytes(address=0, words=60_000))])


@posix
def test_unplugging_gives_a_clear_error_and_the_next_request_works(echo_board, tmp_path):
    board, name = echo_board(), tmp_path / "adapter"
    with pseudo_terminal(board) as port:
        name.symlink_to(port)
        link = connected(SerialTransport(str(name)))
    name.unlink()
    with pytest.raises(FfpError, match="plugged in"):
        round_trip(link, random.Random(0))
    with pytest.raises(FfpError, match="cannot open"):
        link.connect()
    with pseudo_terminal(board) as port:
        name.symlink_to(port)
        link.connect()
        round_trip(link, random.Random(0))
        link.transport.close()


def test_a_wrong_port_gets_the_list_of_ports(tmp_path, monkeypatch):
    from serial.tools import list_ports, list_ports_common

    monkeypatch.setattr(list_ports, "comports", lambda: [list_ports_common.ListPortInfo("COM7")])
    with pytest.raises(FfpError, match=r"cannot open the serial port .*absent.*ports here: COM7"):
        SerialTransport(str(tmp_path / "absent"))
