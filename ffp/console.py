"""Standard output and standard error, as every command sets them up."""

import io
import os
import re
import sys
from typing import Any, TextIO

# Controls move the cursor or command the terminal, and the others break the line or reorder it.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_PROGRESS_BAR_MOVE = re.compile(r"\r|(?:\x1b\[A)+\Z|")  # with which tqdm starts a write


def printable(text: object) -> str:
    """`text` on one line, with each control character spelled out, as in \\x1b."""
    return _CONTROLS.sub(lambda control: control[0].encode("unicode_escape").decode(), str(text))


class _Guarded:
    """A text stream that spells out control characters, but for ends of lines and the moves of progress bars."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        start = move.end() if (move := _PROGRESS_BAR_MOVE.match(text)) else 0
        self._stream.write(text[:start] + "\n".join(map(printable, re.split(r"\r?\n", text[start:]))))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def allow_any_text() -> None:
    """The name of a file, a class or a person may hold control characters, or not fit the console's encoding."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) and not isinstance(stream, _Guarded):
            setattr(sys, name, _Guarded(stream))


def discard_output() -> None:
    """After a broken pipe, or the flush at exit fails again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
