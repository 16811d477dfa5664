"""The files below a folder."""

import os
from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path


def files_below(
    top: str | Path, on_error: Callable[[OSError], None], skipped: Path | None = None, most_visits: int = 1
) -> list[Path]:
    """Paths from `top`, by name, with a folder's files before its subfolders. Hidden ones are passed over.

    Linked folders are followed, but never back to a folder above, and no folder is read more than `most_visits` times.
    """
    found: list[Path] = []
    visits = Counter({skipped.resolve(): most_visits} if skipped else {})
    waiting = deque([(Path(), frozenset[Path]())])
    while waiting:
        below, above = waiting.popleft()
        folder = Path(top, below)
        real = folder.resolve()
        if below.parts and (real in above or visits[real] >= most_visits):
            continue
        visits[real] += 1
        above |= {real, *real.parents}
        for _, subfolders, files in os.walk(folder, onerror=on_error):
            found += [below / name for name in files if not name.startswith(".")]
            for name in sorted(name for name in subfolders if not name.startswith(".")):
                # Links wait until last, so that a folder that can be reached both ways keeps its own name.
                (waiting.append if (folder / name).is_symlink() else waiting.appendleft)((below / name, above))
            break
    return sorted(found, key=lambda path: (path.parent.parts, path.name))
