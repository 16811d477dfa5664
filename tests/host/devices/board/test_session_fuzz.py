"""Replies that pass their CRC and make no sense, as from faulty gateware."""

import random

import pytest

from ffp import wire
from ffp.errors import FfpError
from host.devices.board.session import Session
from tests.ffp.test_wire import stuffed_reply

REQUESTS = [wire.run_job(0, b"job"), *wire.read_memory(0, 4), wire.run_job(1, b"job")]


class Babbler:
    """Answers the greeting properly, and from then on at random."""

    baud = None

    def __init__(self, rng):
        self.rng, self.greeting, self.left = rng, None, 20

    def write(self, content):
        if content.startswith(wire.ATTENTION):
            self.greeting = b"\x01\x00nonsense"

    def read(self, timeout):
        rng, self.left = self.rng, self.left - 1
        payload = rng.choice([bytes, rng.randbytes])(rng.choice([0, 1, 5, 6, 7, 128, 200]))
        content, self.greeting = self.greeting or bytes([rng.choice([2, 2, 3, 4]), rng.randrange(256)]) + payload, None
        return stuffed_reply(content) + wire.DELIMITER if self.left else b""


def test_nonsense_gives_answers_or_a_clear_error(monkeypatch):
    monkeypatch.setattr("secrets.token_bytes", lambda count: b"nonsense")
    rng, answers = random.Random(0), []
    for _ in range(1000):
        session = Session(Babbler(rng), silence=1)
        with pytest.raises(FfpError):
            answers.extend(session.exchange(REQUESTS * 10))  # more than its 20 replies can answer
    assert answers
