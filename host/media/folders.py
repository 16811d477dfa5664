"""The files below a folder."""

import os
from collections import deque
from collections.abc import Callable
from pathlib import Path


def files_below(top: str | Path, on_error: Callable[[OSError], None], skipped: Path | None = None) -> list[Path]:
    """Paths from `top`, by name, with a folder's files before its subfolders. Hidden ones are passed over.

    Linked folders are followed, but no folder is read twice, and none through a link back to a folder above.
    """
    found: list[Path] = []
    seen = {skipped.resolve()} if skipped else set()
    real_top, waiting = Path(top).resolve(), deque([Path()])
    while waiting:
        below = waiting.popleft()
        folder = Path(top, below)
        real = folder.resolve()
        if below.parts and (real in seen or any(at.is_relative_to(real) for at in (real_top, folder.parent.resolve()))):
            continue
        seen.add(real)
        for _, subfolders, files in os.walk(folder, onerror=on_error):
            found += [below / name for name in files if not name.startswith(".")]
            for name in sorted(name for name in subfolders if not name.startswith(".")):
                # Links wait until last, so that a folder that can be reached both ways keeps its own name.
                (waiting.append if (folder / name).is_symlink() else waiting.appendleft)(below / name)
            break
    return sorted(found, key=lambda path: (path.parent.parts, path.name))
