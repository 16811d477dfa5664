"""The hidden file that a result grows in until it is whole. It does not outlast its writer for long.

An exception or a SIGTERM removes it at once. After a SIGKILL or a power cut, the next write in that folder does: each
writer holds a lock beside its file, and the system frees the locks of a process that has died.
"""

import re
import secrets
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NAME = re.compile(r"\.[0-9a-f]{16}\.(partial|lock)")

_in_progress: set[Path] = set()


@contextmanager
def partial_file(folder: Path) -> Iterator[Path]:
    """A free, hidden name in `folder`. Whatever has that name is removed when the block ends."""
    from filelock import FileLock  # 20 ms, which commands that only read need not wait for

    partial = folder / f".{secrets.token_hex(8)}.partial"
    _in_progress.add(partial)
    try:
        with _removed_on_sigterm(), FileLock(_lock_of(partial)):
            yield partial
    finally:
        _remove(partial)
        _in_progress.discard(partial)


def remove_abandoned(folder: Path) -> None:
    """Removes the partial files whose writers have died. Those of another user may have to stay."""
    from filelock import FileLock

    with suppress(OSError):
        found = {path.with_suffix(".partial") for path in folder.glob(".*") if _NAME.fullmatch(path.name)}
        for partial in found:
            with suppress(OSError):  # the lock's timeout is one
                with FileLock(_lock_of(partial), timeout=0):
                    partial.unlink(missing_ok=True)
                _remove(partial)


def _lock_of(partial: Path) -> Path:
    return partial.with_suffix(".lock")


def _remove(partial: Path) -> None:
    for path in (partial, _lock_of(partial)):
        with suppress(OSError):  # Windows keeps a file that is open, and then the next write removes it
            path.unlink()


@contextmanager
def _removed_on_sigterm() -> Iterator[None]:
    """A program that handles the signal itself is left to do so. Only the main thread may set a handler."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _remove_all_and_die)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGTERM) is _remove_all_and_die:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _remove_all_and_die(number: int, _frame: object) -> None:
    for partial in list(_in_progress):
        _remove(partial)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
