"""Compiles a design into a shared library, through C++, and keeps it in the user's cache folder."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock

from ffp.errors import FfpError
from ffp.files import write_atomically
from ffp.progress import waiting
from sim.board.cxx import to_cxx

SHIM = Path(__file__).with_name("shim.cc")
_HEADER = SHIM.with_name("export.h")
_FLAGS = ("-std=c++14", "-O1", "-shared", "-fPIC", "-fvisibility=hidden")
_INSTALL = {
    "darwin": "xcode-select --install",
    "win32": "winget install BrechtSanders.WinLibs.POSIX.UCRT",
    "linux": "sudo apt install g++",
}

# A file that was edited after this may differ from what the process has imported, so it must not key the index.
_SETTLED_BEFORE = time.time() - 60
_found: dict[str, Path] = {}


def _digest(*parts: bytes | str) -> str:
    hashes = (hashlib.sha256(part.encode() if isinstance(part, str) else part).digest() for part in parts)
    return hashlib.sha256(b"".join(hashes)).hexdigest()[:32]


def _sources() -> list[Path]:
    root = Path(__file__).parents[2]
    return [path for package in ("ffp", "hdl", "sim") for path in sorted((root / package).rglob("*.py"))]


def _compiler() -> str:
    name = os.environ.get("CXX", "c++")
    if not (path := shutil.which(name)):
        install = _INSTALL.get(sys.platform, _INSTALL["linux"])
        raise FfpError(f"the virtual board needs a C++ compiler, and {name} was not found: run `{install}`, or set CXX")
    return str(Path(path).absolute())  # it runs in another folder


def _compile(source: str, shim: Path, library: Path) -> None:
    compiler = _compiler()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:  # a virus scanner may hold the new library
        folder = Path(name)
        for file in (shim, _HEADER):
            shutil.copyfile(file, folder / file.name)  # MinGW cannot open a path with letters outside the code page
        (folder / "design.cc").write_text(source, encoding="utf-8")
        command = [compiler, *_FLAGS, shim.name, "-o", library.name]
        if sys.platform == "win32":
            command.append("-static")  # Python does not look for the compiler's own libraries on the PATH
        with waiting("Building the virtual board for its first use, step 2 of 2: compiling"):
            finished = subprocess.run(command, cwd=folder, capture_output=True)
        if finished.returncode:
            complaint = finished.stderr.decode(errors="replace")[-2000:]
            raise FfpError(f"{compiler} could not compile the virtual board:\n{complaint}")
        write_atomically(library, (folder / library.name).read_bytes())


def _is_built(library: Path) -> bool:
    """A power cut can leave a new file empty."""
    return library.is_file() and library.stat().st_size > 0


def _cache() -> Path:
    cache = platformdirs.user_cache_path("ffp-vision", appauthor=False, ensure_exists=True) / "virtual-boards"
    cache.mkdir(exist_ok=True)
    return cache


def _tools(shim: Path) -> str:
    """Names all that a library depends on, but for its design."""
    files = shim.read_bytes(), _HEADER.read_bytes()
    return _digest(*files, *_FLAGS, metadata.version("amaranth"), sys.platform, platform.machine())


def library_path(source: str, shim: Path = SHIM) -> Path:
    return _cache() / f"{_digest(source, _tools(shim))}.{'dll' if sys.platform == 'win32' else 'so'}"


def library_of(source: str, shim: Path = SHIM) -> Path:
    """Compiles `shim`, which includes `source` as design.cc, unless the cache has the result."""
    library = library_path(source, shim)
    with FileLock(library.with_suffix(".lock")):
        if not _is_built(library):  # so a library that is loaded is never replaced
            _compile(source, shim, library)
    return library


def compiled_library(key: str, make: Callable[[], Any]) -> Path:
    """The library for the component that `make` gives. `key` must tell apart all that `make` might give.

    The key and the source code lead to the library without elaborating the design. If they are new, the design's C++
    may still lead to it without compiling.
    """
    if key in _found:
        return _found[key]
    cache = _cache()
    index = cache / f"{_digest(key, _tools(SHIM), *map(Path.read_bytes, _sources()))}.index"
    index_lock = FileLock(cache / "index.lock")  # Windows cannot replace a file that another process is reading
    with index_lock:
        library = cache / index.read_text(encoding="utf-8", errors="replace") if index.exists() else None
    if not (library and _is_built(library)):
        with waiting("Building the virtual board for its first use, step 1 of 2: elaborating"):
            source = to_cxx(make())
        library = library_of(source)
        if all(path.stat().st_mtime < _SETTLED_BEFORE for path in _sources()):
            with index_lock:
                write_atomically(index, library.name)
    _found[key] = library
    return library
