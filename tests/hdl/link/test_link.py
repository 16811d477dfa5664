"""The link's gateware, given raw bytes that the driver would never send."""

import random

import pytest

from ffp import wire
from ffp.wire import Kind, Operation, Reply, Request
from sim.testbenches.echo_core import JOB

HELLO = Request(Operation.HELLO)
ENDLESS = wire.run_job(0, JOB.to_bytes(address=0, words=0xFFFF))


def replies(board, content):
    board.write(content)
    received = b"".join(iter(lambda: board.read(0), b""))
    return [Reply.decode(frame) for frame in received.split(wire.DELIMITER) if frame]


def session(*requests):
    return wire.ATTENTION + b"".join(request.encode(number % 256) for number, request in enumerate([HELLO, *requests]))


def memory(board, address, words):
    return b"".join(reply.payload for reply in replies(board, session(*wire.read_memory(address, words))))


def test_refuses_everything_until_greeted(echo_board):
    board = echo_board()
    before = memory(board, 0, 4)
    board.reset()
    (write,) = wire.write_memory(0, bytes(8))
    assert {reply.kind for reply in replies(board, b"".join(map(write.encode, range(256))))} == {Kind.REFUSED}
    assert memory(board, 0, 4) == before != bytes(8)


@pytest.mark.parametrize(
    "bad",
    [
        Request(Operation.WRITE, 0, b"ab").encode(2),  # out of order
        Request(Operation.WRITE, 0, b"ab").encode(1).replace(b"ab", b"ac"),
        Request(Operation.WRITE, 0, b"ab", core=2).encode(1),
        Request(Operation.WRITE + len(Operation), 0, b"ab").encode(1),
        Request(Operation.WRITE, 0, b"ab" * wire.QUEUE_BYTES).encode(1),
        wire.frame_request(bytes([1, Operation.WRITE, 0, 0])),
        wire.frame_request(b""),
    ],
    ids=["sequence", "crc", "core", "operation", "length", "header", "empty"],
)
def test_a_bad_request_is_refused_and_does_nothing(echo_board, bad):
    board = echo_board()
    before = memory(board, 0, 8)
    _, refusal, read = replies(board, session() + bad + wire.read_memory(0, 8)[0].encode(1))
    assert (refusal.kind, read.kind, read.payload) == (Kind.REFUSED, Kind.OK, before)


def test_every_length_and_run_of_zeros_survives_the_framing(echo_board):
    board, rng = echo_board(), random.Random(1)
    for length in (*range(0, 12, 2), *range(242, 262, 2), wire.MAX_PAYLOAD):
        for content in (bytes(length), b"\xff" * length, bytes(rng.choices([0, 1, 255], k=length))):
            replies(board, session(*wire.write_memory(0x010101, content)))
            assert memory(board, 0x010101, length // 2) == content


@pytest.mark.parametrize("extra", range(1, wire.ATTENTION_ZEROS - 1))
def test_a_few_more_delimiters_change_nothing(echo_board, extra):
    content = random.Random(extra).randbytes(1000)
    requests = [HELLO, *wire.write_memory(0, content), *wire.read_memory(0, 500)]
    answers = replies(echo_board(), bytes(extra).join(request.encode(at) for at, request in enumerate(requests)))
    assert b"".join(reply.payload for reply in answers) == content


def test_attention_stops_a_job_even_behind_a_full_queue(echo_board):
    board = echo_board(uart=True)
    board.write(session(Request(Operation.BAUD, 8)))
    board.read(0), board.wait(100_000)
    board.baud = 1_500_000
    board.write(session(ENDLESS, ENDLESS, *wire.write_memory(0, bytes(range(256)) * 6), *[HELLO] * 20))
    board.wait(200_000)
    *_, greeting, accepted, done = replies(board, session(wire.run_job(1, JOB.to_bytes(address=0, words=3))))
    assert (greeting.kind, accepted.kind, done.kind, len(done.payload)) == (Kind.OK, Kind.OK, Kind.DONE, 3 + 6)
    assert board.clocks < 500_000


def test_writes_go_on_while_a_job_runs(echo_board):
    job = wire.run_job(0, JOB.to_bytes(address=0, words=2000))
    kinds = [reply.kind for reply in replies(echo_board(), session(job, *wire.write_memory(9000, bytes(1000))))]
    assert (kinds.count(Kind.OK), kinds[-2:]) == (5, [Kind.PART, Kind.DONE])


@pytest.mark.parametrize("rounds", [60, pytest.param(3000, marks=pytest.mark.slow)])
def test_no_message_wedges_it_or_writes_unasked(echo_board, rounds):
    board, rng = echo_board(), random.Random(rounds)
    guarded = rng.randbytes(256)
    replies(board, session(*wire.write_memory(0, guarded)))
    for _ in range(rounds):
        junk = bytearray(session())
        for sequence in range(1, rng.randrange(2, 12)):
            # Writes aim well away from the guarded words.
            header = bytes([sequence, rng.randrange(9) | rng.randrange(3) << 4, *rng.randbytes(2), rng.randint(1, 200)])
            content = header + rng.randbytes(rng.choice([0, 1, 2, 3, 5, 40, 300, 1100]))
            frame = wire.frame_request(content[: rng.choice([None] * 6 + [0, 3])])
            junk += rng.choice([frame] * 6 + [frame[: rng.randrange(len(frame))], rng.randbytes(50)])
        board.write(junk)
        board.wait(rng.randrange(5000))
        board.drop_input()
        *_, read = replies(board, session(wire.configure(wire.NOMINAL_CAPTURE, 0), *wire.read_memory(64, 64)))
        assert read.payload == guarded[128:]
