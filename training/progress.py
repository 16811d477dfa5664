"""Progress as a bar on a terminal, and as plain lines of the log in a pipe or a file."""

import logging
import sys
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")

LINE_SECONDS = 10.0

log = logging.getLogger(__name__)


def progress_of(items: Iterable[T], name: str, unit: str) -> Iterator[T]:
    """For a loop that is often short. It writes no line until it has run for a while."""
    options = {} if sys.stderr.isatty() else _as_lines(delay=LINE_SECONDS)
    return iter(tqdm(items, name, unit=f" {unit}", leave=False, **options))


def share_bar(name: str, done: float) -> tqdm:
    """A bar from 0 to 1, for a stage of training. The stage's start and end are always shown."""
    bar, options = ("|{bar}|", {}) if sys.stderr.isatty() else (",", _as_lines(ncols=None))
    options["bar_format"] = "{desc}: {percentage:3.0f}%" + bar + " {elapsed} done, {remaining} left{postfix}"
    return tqdm(desc=name, total=1.0, initial=done, smoothing=0, **options)


def _as_lines(**options: Any) -> dict[str, Any]:
    """With no columns tqdm draws no bar, and at position 0 it never moves the cursor."""
    return {"file": _LogLines(), "ncols": 0, "position": 0, "mininterval": LINE_SECONDS, "miniters": 0, **options}


class _LogLines:
    def write(self, text: str) -> None:
        if text.strip():
            log.info("%s", text.strip())
