"""What the program is waiting for, so that no long step is silent. The terminal and the live page both show it."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tqdm import tqdm

QUIET_SECONDS = 2.0  # a shorter wait is not worth a line
_TICK_SECONDS, _LINE_SECONDS = 0.25, 10.0


@dataclass(eq=False)
class Wait:
    """A step of `total` parts, of which the code that waits counts those that are `done`. Not every step has parts."""

    purpose: str
    total: int = 0
    done: int = 0
    began: float = field(default_factory=time.monotonic)

    @property
    def share(self) -> float | None:
        return min(self.done / self.total, 1) if self.total else None

    def __str__(self) -> str:
        share = "" if self.share is None else f"{self.share:.0%}, "
        return f"{self.purpose} ({share}{time.monotonic() - self.began:.0f} s so far)"


_waits: list[Wait] = []


def current_wait() -> Wait | None:
    """The innermost. Any thread may ask."""
    return next(iter(_waits[-1:]), None)


@contextmanager
def waiting(purpose: str, total: int = 0) -> Iterator[Wait]:
    """Names the step inside it. Standard error hears of it only if it takes a while."""
    wait, ended = Wait(purpose, total), threading.Event()
    teller = None if _waits else threading.Thread(target=_tell, args=(ended,), daemon=True)
    _waits.append(wait)
    try:
        if teller:
            teller.start()
        yield wait
    finally:
        _waits.remove(wait)
        ended.set()
        if teller and teller.is_alive():
            teller.join()


def _tell(ended: threading.Event) -> None:
    """A terminal gets one line that changes. A pipe gets a line for each step, and more for a long one."""
    if ended.wait(QUIET_SECONDS):
        return
    told, told_at = None, 0.0
    with tqdm(bar_format="{desc}", leave=False, disable=None, dynamic_ncols=True) as line:
        while not ended.is_set() and (wait := current_wait()):
            if not line.disable:
                line.set_description_str(str(wait))
            elif wait is not told or time.monotonic() - told_at >= _LINE_SECONDS:
                print(wait, file=sys.stderr, flush=True)
                told, told_at = wait, time.monotonic()
            ended.wait(_TICK_SECONDS)
