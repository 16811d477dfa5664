"""Atomic writes and bounded reads. A file that the user names is written through `ffp.outputs`."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ffp.errors import FfpError
from ffp.partial_files import partial_file, remove_abandoned

T = TypeVar("T")

_cleared: set[Path] = set()


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, so that a failed or interrupted write leaves the old file whole."""
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write, which replaces `path` if the block ends well, and is removed if not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(path.parent)
    with partial_file(path.parent) as partial:
        yield partial
        partial.replace(path)


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """Like `replacing`, but if any file has the name, the new one takes the first free of name-2, name-3 and so on."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if (folder := path.parent.absolute()) not in _cleared:  # once, since a folder may get a million drawings
        _cleared.add(folder)
        remove_abandoned(folder)
    with partial_file(path.parent) as partial:
        yield partial
        move_to_free_name(partial, path)


def move_to_free_name(file: Path, wanted: Path) -> Path:
    free = wanted
    for number in itertools.count(2):
        try:
            free.touch(exist_ok=False)  # claims the name, against other runs too
            break
        except FileExistsError:
            free = wanted.with_stem(f"{wanted.stem}-{number}")
    try:
        return file.replace(free)
    except BaseException:
        free.unlink()
        raise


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
