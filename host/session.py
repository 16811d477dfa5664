"""One unbroken run of requests and replies. The first fault ends it; host.link then starts another."""

import secrets
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ffp import wire
from ffp.errors import FfpError
from ffp.wire import Kind, Operation, Reply, Request
from host.transport import Transport

SILENCE_SECONDS = 0.5  # ten heartbeats, or three times what the requests in flight take at the slowest rate
_WINDOW_SECONDS = 0.05  # of requests in flight: three times the delay of the slowest adapters
_WINDOW_REQUESTS = 64
_LONGEST_FRAME = 255
_PATIENT_READS = 8  # a busy host may pass a deadline in one read, through no fault of the board
_MOST_STALE_REPLIES = 1024
_MOST_HEARTBEATS = 1024  # about when a job's cycle counter would wrap
_MOST_RESULT_BYTES = 64 << 20


class LinkFault(FfpError):
    """Something was lost or damaged. Trying again may work."""


@dataclass
class Answer:
    payload: bytearray = field(default_factory=bytearray)
    cycles: int = 0  # of a job


@dataclass
class _Pending:
    request: Request
    sequence: int
    frame: bytes
    answer: Answer = field(default_factory=Answer)
    accepted: bool = False
    finished: bool = False
    parts: int = 0
    heartbeats: int = 0


class Session:
    """Stops whatever the board was doing, and greets it. `greeting` is its reply."""

    def __init__(self, transport: Transport, silence: float) -> None:
        self._transport, self._silence = transport, silence
        self._received = bytearray()
        self._sequence = 0
        # Replies to an earlier session, even another program's, may still come. None of them can echo this.
        hello = Request(Operation.HELLO, payload=secrets.token_bytes(8))
        transport.write(wire.ATTENTION + self._numbered(hello).frame)
        for _ in range(_MOST_STALE_REPLIES):
            self.greeting = self._next_reply(skip_damaged=True)
            if self.greeting.payload == hello.payload:
                return
        raise LinkFault("the board keeps sending, and does not hear the host")

    def exchange(self, requests: Iterable[Request]) -> Iterator[Answer]:
        """The answer to each request, in order, with as many in flight as the board's queue allows."""
        unsent = map(self._numbered, requests)
        following = next(unsent, None)
        flight: deque[_Pending] = deque()
        while following or flight:
            frames = []
            while following and self._fits([*flight, following]):
                flight.append(following)
                frames.append(following.frame)
                following = next(unsent, None)
            if frames:
                self._transport.write(b"".join(frames))
            self._take(self._next_reply(), flight)
            while flight and flight[0].finished:
                yield flight.popleft().answer

    def _numbered(self, request: Request) -> _Pending:
        self._sequence = (self._sequence + 1) % 256
        return _Pending(request, self._sequence, request.encode(self._sequence))

    def _fits(self, flight: list[_Pending]) -> bool:
        """Requests that the board serves as fast as they come need no room. From one that may wait, all must fit."""
        total = queued = 0
        behind_job = False
        for pending in flight:
            operation, size = pending.request.operation, len(pending.frame)
            if not pending.accepted:
                outlasts_part = operation == Operation.WRITE and size > 2 * wire.MAX_REPLY_PAYLOAD
                prompt = outlasts_part if behind_job else operation in (Operation.WRITE, Operation.TABLE)
                total += size
                queued += size if queued or not prompt else 0
            behind_job |= operation == Operation.RUN and not pending.finished
        window = max(wire.QUEUE_ROOM * 2, (self._transport.baud or 0) / 10 * _WINDOW_SECONDS)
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
            reads += 1
