"""A reliable link to a board: the right answers or a clear error, whatever happens to the bytes."""

import contextlib
import math
import secrets
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ffp import wire
from ffp.errors import FfpError
from ffp.gateware import BoardInfo
from ffp.progress import Wait
from ffp.wire import Operation, Request
from host.devices.board.session import SILENCE_SECONDS, Answer, Lapsed, LinkFault, Session
from host.devices.board.transport import Transport, UnsupportedBaud

BAUD_RATES = (3_000_000, 2_000_000, 1_500_000, 1_000_000, 921_600, 460_800, 230_400)
_RATE_ERROR = 0.012  # of the board's divider, which leaves 2% to the two clocks
_CONNECT_ATTEMPTS = 6
_ATTEMPTS = 12  # in a row with no progress
_ATTEMPTS_AT_A_RATE = 4
_SAFE_SHARE_OF_IDLE = 0.75  # of the silence that a sensor build allows; the rest is for the adapter's delays

T = TypeVar("T")


class BoardReset(FfpError):
    """What the board held is lost. Connect again and start over."""


@dataclass(frozen=True)
class Connection:
    info: BoardInfo
    tags: bytes  # the tag area; zeros if the board was reset since a host last connected
    table_written: bool
    capture: int


def _reachable(baud: int, clock_hz: int) -> bool:
    divisor = wire.divisor(clock_hz, baud)
    return divisor >= wire.MIN_DIVISOR and abs(clock_hz / divisor / baud - 1) <= _RATE_ERROR


class Link:
    """With no `baud`, it moves up to the best rate that passes a test. `faults` counts what it has recovered from."""

    def __init__(
        self, transport: Transport, name: str, baud: int | None = None, silence: float = SILENCE_SECONDS
    ) -> None:
        self.transport, self.name, self.silence, self.faults = transport, name, silence, 0
        self._baud, self._start_baud = baud, transport.baud
        self._session: Session | None = None

    @property
    def connected(self) -> bool:
        """False at first, and after any error."""
        return self._session is not None

    def disconnect(self) -> None:
        self._session = None

    def connect(self) -> Connection:
        self.disconnect()
        for _ in range(_CONNECT_ATTEMPTS):
            try:
                session = self._greet_slowly()
                (answer,) = session.exchange([wire.READ_INFO])
                self._info = BoardInfo.from_bytes(bytes(answer.payload))
                session = self._speed_up(session)
                connection = self._prepare(session)
            except LinkFault as error:
                self.faults, fault = self.faults + 1, error
            else:
                self._session = session
                return connection
        raise FfpError(f"{self.name}: {fault}: check the port, the wiring, and that the bitstream is loaded")

    def execute(
        self, requests: Sequence[Request], meanwhile: deque[Request] | None = None, wait: Wait | None = None
    ) -> list[Answer]:
        """After a fault the requests are sent again from the first without an answer, so none of them may change
        what an earlier one reads.

        While it waits it takes writes from `meanwhile`, which must touch nothing that `requests` do. Those taken are
        sure to arrive before the requests of any later call. `wait` counts the answers.
        """
        answers: list[Answer] = []
        again: deque[Request] = deque()

        def rest(session: Session) -> Iterator[Answer]:
            try:
                yield from session.exchange([*again, *requests[len(answers) :]], meanwhile)
            except LinkFault:
                again.extend(session.unconfirmed)
                raise

        for answer in self.persist(rest):
            if again:
                again.popleft()
            else:
                answers.append(answer)
            if wait:
                wait.total, wait.done = len(requests), len(answers)
        return answers

    def persist(self, work: Callable[[Session], Iterator[T]]) -> Iterator[T]:
        """What `work` yields. After a fault it is called again, in a new session, whose start resets the cores."""
        session, self._session = self._session, None
        if not session:
            raise BoardReset(f"{self.name}: not connected")
        failures = 0
        while not self._session:
            try:
                session = session or self._resume(slowly=failures % _ATTEMPTS_AT_A_RATE == 0)
                session.longest_pause = self._info.host_idle_ms / 1000 * _SAFE_SHARE_OF_IDLE or math.inf
                for item in work(session):
                    failures = 0
                    yield item
                self._session = session
            except Lapsed:
                session, failures = None, 0  # so it greets at the starting rate, and finds out
            except LinkFault as fault:
                session, failures, self.faults = None, failures + 1, self.faults + 1
                if failures == _ATTEMPTS:
                    raise FfpError(f"{self.name}: {fault}: check the wiring, or try a lower --baud") from None

    def close(self) -> None:
        """Stops whatever the board is doing, a camera's capture included."""
        with contextlib.suppress(FfpError):
            self.transport.write(wire.ATTENTION)
        self.transport.close()

    def _resume(self, slowly: bool) -> Session:
        """A board that is silent at the agreed rate may be back at its starting rate."""
        slowly |= self.transport.baud != self._agreed_baud
        session = self._greet_slowly() if slowly else Session(self.transport, self.silence)
        if slowly and session.greeting.marked:
            session = self._speed_up(session)
        if not session.greeting.marked:
            raise BoardReset(f"{self.name}: the board was reset")
        return session

    def _greet_slowly(self) -> Session:
        if self._start_baud:
            self.transport.baud = self._start_baud
        return Session(self.transport, self.silence)

    def _speed_up(self, session: Session) -> Session:
        for baud in self._rates_to_try():
            with contextlib.suppress(*() if self._baud else (LinkFault, UnsupportedBaud)):
                session = self._try_rate(session, baud)
                break
            session = self._greet_slowly()
        self._agreed_baud = self.transport.baud
        return session

    def _rates_to_try(self) -> Iterator[int]:
        start, clock_hz = self._start_baud, self._info.clock_hz
        if not start or self._baud == start:
            return
        usable = [
            baud
            for baud in ([self._baud] if self._baud else BAUD_RATES)
            if baud >= start * wire.LEAST_SPEED_UP and _reachable(baud, clock_hz)
        ]
        if self._baud and not usable:
            rates = ", ".join(str(baud) for baud in (*BAUD_RATES, start) if _reachable(baud, clock_hz))
            raise FfpError(f"{self.name}: the board cannot run at {self._baud} baud; it can at {rates}")
        yield from usable

    def _try_rate(self, session: Session, baud: int) -> Session:
        list(session.exchange([Request(Operation.BAUD, wire.divisor(self._info.clock_hz, baud))]))
        self.transport.baud = baud
        try:
            echoes = [Request(Operation.HELLO, payload=secrets.token_bytes(wire.MAX_REPLY_PAYLOAD)) for _ in range(6)]
            list(Session(self.transport, self.silence / 3).exchange(echoes))
        except LinkFault as fault:
            raise LinkFault(f"at {baud} baud, {fault}") from None
        return Session(self.transport, self.silence)

    def _prepare(self, session: Session) -> Connection:
        """Test the SDRAM, and mark the board, so that a reset will show.

        The earliest capture that works is taken: a later one may only seem to, as a floating bus holds its last word.
        """
        marked, pattern = session.greeting.marked, secrets.token_bytes(2 * wire.PROBE_WORDS)
        requests = wire.write_memory(wire.PROBE_ADDRESS, pattern)
        for capture in range(wire.CAPTURES):
            requests += [wire.configure(capture, marked), *wire.read_memory(wire.PROBE_ADDRESS, wire.PROBE_WORDS)]
        reads = [answer.payload for answer in session.exchange(requests) if answer.payload]
        if pattern not in reads:
            raise FfpError(
                f"{self.name}: the board's SDRAM does not give back what was written: "
                "build with another --sdram-phase or a lower --clock"
            )
        capture = reads.index(bytearray(pattern))
        requests = [] if marked else wire.write_memory(wire.TAGS_ADDRESS, bytes(2 * wire.TAG_AREA_WORDS))
        requests += [wire.configure(capture, 1), *wire.read_memory(wire.TAGS_ADDRESS, wire.TAG_AREA_WORDS)]
        *_, tags = session.exchange(requests)
        return Connection(self._info, bytes(tags.payload), bool(session.greeting.table_written), capture)
