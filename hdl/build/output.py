"""The folder that `--out` names, which may hold the user's own files."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from ffp.outputs import Kind, json_kind, require_output_file, require_output_folder, write_result

_RECORD_VERSION = 1
_RECORD_KIND = json_kind("the record of an earlier export", "version", "sha256")


def prepare_folder(folder: Path) -> None:
    """Make the folder, and see that it takes files."""
    require_output_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)


def replace_own_files(folder: Path, files: Mapping[str, bytes], record_name: str) -> None:
    """Put `files` in place of those that the record lists. Another file in the way, or an edited one, stops it all."""
    record = folder / record_name
    digests, written = {name: _digest(content) for name, content in files.items()}, _read_record(record)

    def is_ours(name: str) -> bool:
        path = folder / name
        return path.is_file() and _digest(path.read_bytes()) in (written.get(name), digests.get(name))

    unedited = Kind("an unedited file of an earlier export", lambda path: is_ours(path.name))
    require_output_file(record, _RECORD_KIND)
    for name in files:
        require_output_file(folder / name, unedited)
    for name, content in files.items():
        write_result(folder / name, unedited, content)
    for path in list(folder.iterdir()):
        if path.name in written and path.name not in files and is_ours(path.name):
            path.unlink()
    write_result(record, _RECORD_KIND, json.dumps({"version": _RECORD_VERSION, "sha256": digests}, indent=2) + "\n")


def _digest(content: bytes) -> str:
    """Git on Windows changes line ends, which is no edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _read_record(path: Path) -> dict[str, str]:
    """Without a sound record, no file counts as ours."""
    try:
        record = json.loads(path.read_bytes())
        return dict(record["sha256"]) if record["version"] == _RECORD_VERSION else {}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}
