"""The rule for every command that writes: a result replaces only an earlier result of its own kind.

A command calls `require_output_file` before its work, and writes with `write_result` or `writing_result`.
"""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import safetensors

from ffp.errors import FfpError
from ffp.files import move_to_free_name, replacing
from ffp.partial_files import remove_abandoned

_START_BYTES = 1024
_MAX_JSON_BYTES = 1 << 20


@dataclass(frozen=True)
class Kind:
    """A kind of result, known by a file's content and never by its name alone."""

    name: str  # completes "FILE exists and is not ..."
    recognises: Callable[[Path], bool]

    def includes(self, path: Path) -> bool:
        try:
            return path.is_file() and self.recognises(path)
        except (FfpError, ValueError, RecursionError, safetensors.SafetensorError):
            return False

    def may_replace(self, path: Path) -> bool:
        """An empty file, such as `mktemp` makes, holds nothing to lose."""
        return not path.exists() or (path.is_file() and not path.stat().st_size) or self.includes(path)


def model_kind(name: str, *networks: str) -> Kind:
    """Model files that hold one of these networks. Galleries, templates and detectors are all model files."""
    prefixes = tuple(f"{network}/" for network in networks)
    return Kind(name, lambda path: any(array.startswith(prefixes) for array in array_names(path)))


def json_kind(name: str, *keys: str) -> Kind:
    """JSON objects that have all of these keys."""
    return Kind(name, lambda path: read_json_object(path).keys() >= set(keys))


def marked_kind(name: str, mark: bytes) -> Kind:
    """Files with `mark` in their first kilobyte, where the writer puts it as a comment or as metadata."""
    return Kind(name, lambda path: mark in start_of(path))


def array_names(path: Path) -> set[str]:
    with safetensors.safe_open(path, "numpy") as file:
        return set(file.keys())


def start_of(path: Path, length: int = _START_BYTES) -> bytes:
    with path.open("rb") as file:
        return file.read(length)


def read_json_object(path: Path) -> dict:
    """Empty if the file is missing or holds anything else."""
    try:
        content = json.loads(start_of(path, _MAX_JSON_BYTES))
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def require_output_file(path: Path, kind: Kind, option: str | None = "--out") -> None:
    """Fails now, and not after the work, if `path` cannot or may not be written. `option` is what named it."""
    try:
        if path.is_dir():
            raise FfpError(f"{path} is a folder, where a file is to be written{_advice(option)}")
        if path.exists() and not path.is_file():
            raise FfpError(f"{path} is a device or a pipe, where a file is to be written{_advice(option)}")
        if not kind.may_replace(path):
            raise FfpError(f"{path} exists and is not {kind.name}, so it is left as it is{_advice(option)}")
        if path.exists():
            path.open("r+b").close()  # it may be read-only, or locked by Excel
        folder = _target(path).parent
    except OSError as error:
        raise FfpError(f"{path}: cannot write this file ({error.strerror}){_advice(option)}") from None
    require_output_folder(folder, option)


def require_output_folder(path: Path, option: str | None = "--out") -> None:
    """Creates nothing, and clears away what a killed run left there."""
    try:
        nearest = next((folder for folder in (path, *path.parents) if folder.is_symlink() or folder.exists()), path)
        if not nearest.is_dir():
            raise FfpError(f"{nearest} is not a folder, so nothing can be written in it{_advice(option)}")
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise FfpError(f"{path}: cannot write in this folder ({error.strerror}){_advice(option)}") from None
    remove_abandoned(path)


@contextmanager
def writing_result(path: Path, kind: Kind) -> Iterator[Path]:
    """A hidden file to write, which becomes `path` in one step if the block ends well.

    If a file of another kind has taken the name in the meantime, both are kept, and the error says where.
    """
    target = _target(path)
    with replacing(target) as partial:
        yield partial
        if not kind.may_replace(target):
            kept = move_to_free_name(partial, target)
            raise FfpError(f"{path} exists and is not {kind.name}, so it is left as it is; the result is in {kept}")


def write_result(path: Path, kind: Kind, content: bytes | str) -> None:
    with writing_result(path, kind) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def _target(path: Path) -> Path:
    """A link stays a link, and the file behind it is written."""
    return path.resolve() if path.is_symlink() and path.exists() else path


def _advice(option: str | None) -> str:
    return f"; choose another name for {option}" if option else "; move it out of the way"
