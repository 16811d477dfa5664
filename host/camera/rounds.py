"""A round of requests for each of the camera's frames, kept two frames ahead of the answers.

An adapter may hold a reply for half a frame, so the board must have the next frame's jobs before the host has seen
this one's hits:

    board   take n | scan n | take n+1 | scan n+1 | classify n | take n+2 | scan n+2 | classify n+1 ...
    host                        group n; send classify n, take n+2, scan n+2
"""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ffp.camera import CAMERA_SLOTS, MOST_BAD_FRAMES, REPORT
from ffp.errors import FfpError
from ffp.ov7670 import FRAME_SECONDS
from ffp.progress import Wait
from ffp.wire import Request
from host.camera.control import Control, Report, is_configured, report_of
from host.camera.jobs import FrameJobs
from host.camera.previews import Previews
from host.devices.board.session import Answer, Session
from host.sighting import Sighting

_ROUNDS_PER_CHECK = 30  # of the camera's settings, while faces are in view
_SLOTS = CAMERA_SLOTS - 1  # that take turns


@dataclass(frozen=True)
class _Round:
    slot: int  # of its frame
    next_slot: int
    reads: list[Request]  # of a preview


class FrameNumbers:
    """From the board's count, which wraps and starts anywhere, to one that starts at 0."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._number, self._given = clock, 0, 0.0
        self._counted: int | None = None
        self._trusted = False

    def forget_board(self) -> None:
        """It may have lost power, and its count with it, so the next gap is taken from the time that has passed."""
        self._trusted = False

    def of(self, counted: int) -> int:
        now = self._clock()
        if self._counted is not None:
            by_board = (counted - self._counted) % (1 << REPORT.widths["number"])
            self._number += by_board if self._trusted else max(round((now - self._given) / FRAME_SECONDS), 1)
        self._counted, self._given, self._trusted = counted, now, True
        return self._number


class Rounds:
    """For one session, whose start has stopped any capture."""

    def __init__(
        self, session: Session, control: Control, jobs: FrameJobs, baud: int | None, preview_wanted: threading.Event
    ) -> None:
        self._control, self._jobs = control, jobs
        self._previews = Previews(control.sizes, baud, preview_wanted, spare=_SLOTS)
        self._unsent = deque([control.take(0)])
        self._answers = session.stream(self._unsent)

    def sightings(self, numbers: FrameNumbers, wait: Wait) -> Iterator[Sighting]:
        """Ends only if the camera has lost its settings. `wait` counts the frames that pass before the first result.

        Its frames then look empty, so each frame with no face is checked, in the time that classifying would take.
        """
        this, following, bad_frames = self._ask(0, 1), self._ask(1, 2), 0
        wait.total = _SLOTS
        next(self._answers)
        wait.done = 1
        coming = self._collect(this)
        wait.done = 2
        for count in itertools.count(1):
            report, scanned = coming
            bad_frames = 0 if report["whole"] else bad_frames + 1
            if bad_frames == MOST_BAD_FRAMES:
                raise FfpError(self._control.fault_in(report))
            boxes, free = [], this.slot
            if report["whole"]:
                boxes, free = self._jobs.boxes(scanned), self._previews.release(this.slot)
            check = [] if boxes and count % _ROUNDS_PER_CHECK else self._control.ask_if_configured()
            self._unsent += self._jobs.classify(this.slot, boxes) + check
            this, following = following, self._ask(following.next_slot, free, face=bool(boxes))
            coming, classified = self._collect(this), self._next(boxes)
            if check and not is_configured(self._next(check)[-1]):
                return
            if report["whole"]:
                number, analysis = numbers.of(report["number"]), self._jobs.analysis(scanned, boxes, classified)
                yield self._previews.added_to(Sighting(number, number * FRAME_SECONDS, self._jobs.size, analysis))

    def _ask(self, slot: int, next_slot: int, face: bool = False) -> _Round:
        reads = self._previews.next_reads()  # served while the scan runs
        self._unsent += [self._control.take(next_slot, face), self._jobs.scan(slot), *reads]
        return _Round(slot, next_slot, reads)

    def _collect(self, asked: _Round) -> tuple[Report, Answer]:
        """The report on the round's frame, and the answer to its scan."""
        taken, scanned = next(self._answers), next(self._answers)
        self._previews.receive(self._next(asked.reads))
        return report_of(taken), scanned

    def _next(self, requests: list) -> list[Answer]:
        return list(itertools.islice(self._answers, len(requests)))
