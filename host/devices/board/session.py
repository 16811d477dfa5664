"""One unbroken run of requests and replies. The first fault ends it; host.devices.board.link then starts another."""

import math
import secrets
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ffp import wire
from ffp.errors import FfpError
from ffp.wire import Kind, Operation, Reply, Request
from host.devices.board.transport import Transport

SILENCE_SECONDS = 0.5  # ten heartbeats, or three times what the requests in flight take at the slowest rate
_WINDOW_SECONDS = 0.05  # of requests in flight: three times the delay of the slowest adapters
_BACKGROUND_SECONDS = 0.025  # still more than that delay, but the next stage's requests wait behind these
_WINDOW_REQUESTS = 64
_LONGEST_FRAME = 255
_PATIENT_READS = 8  # a busy host may pass a deadline in one read, through no fault of the board
_MOST_STALE_REPLIES = 1024
_MOST_HEARTBEATS = 1024  # about when a job's cycle counter would wrap
_MOST_RESULT_BYTES = 64 << 20
_PROMPT_WHEN_IDLE = (Operation.WRITE, Operation.TABLE, Operation.RUN)


class LinkFault(FfpError):
    """Something was lost or damaged. Trying again may work."""


class Lapsed(LinkFault):
    """The host has been silent for so long that a sensor build may have gone back to sensing."""


@dataclass
class Answer:
    payload: bytearray = field(default_factory=bytearray)
    cycles: int = 0  # of a job


@dataclass
class _Pending:
    request: Request
    sequence: int
    frame: bytes
    awaited: bool
    answer: Answer = field(default_factory=Answer)
    accepted: bool = False
    finished: bool = False
    parts: int = 0
    heartbeats: int = 0


class Session:
    """Stops whatever the board was doing, and greets it. `greeting` is its reply.

    It lapses if its caller leaves it alone for more than `longest_pause` seconds.
    """

    def __init__(self, transport: Transport, silence: float) -> None:
        self.longest_pause, self._last_read = math.inf, time.monotonic()
        self._transport, self._silence = transport, silence
        self._received = bytearray()
        self._sequence = 1
        self._flight: deque[_Pending] = deque()
        # Replies to an earlier session, even another program's, may still come. None of them can echo this.
        hello = Request(Operation.HELLO, payload=secrets.token_bytes(8))
        transport.write(wire.ATTENTION + hello.encode(self._sequence))
        for _ in range(_MOST_STALE_REPLIES):
            self.greeting = self._next_reply(skip_damaged=True)
            if self.greeting.payload == hello.payload:
                return
        raise LinkFault("the board keeps sending, and does not hear the host")

    def exchange(self, requests: Iterable[Request], meanwhile: deque[Request] | None = None) -> Iterator[Answer]:
        """The answer to each request, in order, with as many in flight as the board's queue allows.

        Once all are sent, writes taken from `meanwhile` keep the line busy. The last of those stay in flight.
        """
        return self.stream(deque(requests), meanwhile)

    def stream(self, unsent: deque[Request], meanwhile: deque[Request] | None = None) -> Iterator[Answer]:
        """Like `exchange`, but the caller may add to `unsent` between answers."""
        flight = self._flight
        while True:
            if (unsent or flight) and time.monotonic() - self._last_read > self.longest_pause:
                raise Lapsed("the board was left alone for too long")
            frames = self._launch(unsent, _WINDOW_SECONDS, awaited=True)
            if meanwhile and not unsent:
                frames += self._launch(meanwhile, _BACKGROUND_SECONDS, awaited=False)
            if frames:
                self._transport.write(frames)
            if not (unsent or any(pending.awaited for pending in flight)):
                return
            self._take(self._next_reply(), flight)
            while flight and flight[0].finished:
                if (pending := flight.popleft()).awaited:
                    yield pending.answer

    @property
    def unconfirmed(self) -> list[Request]:
        """The writes taken from `meanwhile` that may not have arrived."""
        return [pending.request for pending in self._flight if not pending.awaited]

    def _launch(self, requests: deque[Request], seconds: float, awaited: bool) -> bytes:
        """Moves the requests that fit into flight, and gives their bytes."""
        frames = b""
        while requests:
            sequence = (self._sequence + 1) % 256
            pending = _Pending(requests[0], sequence, requests[0].encode(sequence), awaited)
            if not self._fits([*self._flight, pending], seconds):
                break
            requests.popleft()
            self._flight.append(pending)
            self._sequence, frames = sequence, frames + pending.frame
        return frames

    def _fits(self, flight: list[_Pending], seconds: float) -> bool:
        """Requests that the board serves as fast as they come need no room. From one that may wait, all must fit."""
        total = queued = 0
        behind_job = False
        for pending in flight:
            operation, size = pending.request.operation, len(pending.frame)
            if not pending.accepted:
                outlasts_part = operation == Operation.WRITE and size > 2 * wire.MAX_REPLY_PAYLOAD
                prompt = outlasts_part if behind_job else operation in _PROMPT_WHEN_IDLE
                total += size
                queued += size if queued or not prompt else 0
            behind_job |= operation == Operation.RUN and not pending.finished
        window = max(wire.QUEUE_ROOM * 2, (self._transport.baud or 0) / 10 * seconds)
        return len(flight) <= _WINDOW_REQUESTS and total <= window and queued <= wire.QUEUE_ROOM

    def _take(self, reply: Reply, flight: deque[_Pending]) -> None:
        if reply.kind == Kind.REFUSED:
            raise LinkFault("the board refused a request, which was damaged or followed a lost one")
        of_job = reply.kind != Kind.OK
        pending = next((item for item in flight if not item.finished and item.accepted == of_job), None)
        if not pending or pending.sequence != reply.sequence:
            raise LinkFault("a reply was lost")
        payload = pending.answer.payload
        payload += reply.payload
        if reply.kind == Kind.OK:
            pending.accepted, pending.finished = True, pending.request.operation != Operation.RUN
        elif reply.kind == Kind.PART:
            pending.parts += 1
            pending.heartbeats += len(reply.payload) < wire.MAX_REPLY_PAYLOAD
            if pending.heartbeats > _MOST_HEARTBEATS or len(payload) > _MOST_RESULT_BYTES:
                raise FfpError("a job on the board did not end: try a smaller picture or a larger scale factor")
        else:
            trailer = wire.JOB_TRAILER.from_bytes(bytes(payload[-wire.JOB_TRAILER.size :]))
            if trailer["parts"] != pending.parts % (1 << wire.JOB_TRAILER.widths["parts"]):
                raise LinkFault("part of a result was lost")
            del payload[-wire.JOB_TRAILER.size :]
            pending.answer.cycles, pending.finished = trailer["cycles"], True

    def _next_reply(self, skip_damaged: bool = False) -> Reply:
        deadline, reads = time.monotonic() + 2 * self._silence, 0
        while True:
            while (end := self._received.find(wire.DELIMITER)) >= 0:
                frame = bytes(self._received[:end])
                del self._received[: end + 1]
                if reply := Reply.decode(frame):
                    return reply
                if frame and not skip_damaged:
                    raise LinkFault("a reply was damaged")
            del self._received[: -_LONGEST_FRAME - 1]
            if reads > _PATIENT_READS and time.monotonic() > deadline:
                raise LinkFault("what comes from the port is not a board's replies")
            if not (content := self._transport.read(self._silence)):
                raise LinkFault("the board does not answer")
            self._received += content
            self._last_read = time.monotonic()
            reads += 1
