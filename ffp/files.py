"""Atomic writes and bounded reads."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ffp.errors import FfpError

T = TypeVar("T")


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, so that a failed or interrupted write leaves the old file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_with(decode: Callable[[bytes], T], path: Path, *, max_bytes: int, missing: str) -> T:
    """Reads one byte past the limit at most, for `decode` to refuse. Every error starts with the file's name."""
    try:
        with path.open("rb") as file:
            return decode(file.read(max_bytes + 1))
    except FileNotFoundError:
        raise FfpError(f"{path}: {missing}") from None
    except OSError as error:
        raise FfpError(f"{path}: {error.strerror}") from None
    except FfpError as error:
        raise FfpError(f"{path}: {error}") from None
