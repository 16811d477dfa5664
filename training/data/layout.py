"""Which folders of a data set are its classes, and which files are for training and which for testing.

Data sets come in many shapes, and a wrong guess would train a model on the wrong thing without a sign. So the usual
shapes are recognised, and a doubtful one is refused with the option that settles it.
"""

import logging
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ffp.errors import FfpError
from training.data.names import TEST_PARTS, TRAINING, is_expression, is_pool, part_of

_WRAPPERS = ("images", "imgs", "data", "dataset", "archive", "faces", "photos", "audio", "recordings")
_LISTED = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Example:
    path: Path
    class_name: str
    name: str  # CLASS/.../FILE, without the folders of the split. `--person` reads it


@dataclass(frozen=True)
class Layout:
    training: list[Example]  # in the order of their classes, then of their names
    test: list[Example] | None = None  # None if the data is not split; empty if its test part has no classes
    class_folders: Sequence[Path] = ()  # the folders that hold the training classes, and nothing else
    unused: Sequence[Path] = ()  # files that belong to no class and to no other part

    def warn_of_unused_files(self) -> None:
        if self.unused:
            log.warning("%d files are in no class and are left out, such as %s", len(self.unused), self.unused[0])


class NoClassesError(FfpError):
    """The files are not sorted into classes at all."""


@dataclass
class _Folder:
    """Only folders that have files in or below them."""

    path: Path
    files: list[Path] = field(default_factory=list)
    folders: dict[str, "_Folder"] = field(default_factory=dict)

    @property
    def part(self) -> str | None:
        return part_of(self.path.name)

    @property
    def holds_expressions(self) -> bool:
        return sum(map(is_expression, self.folders)) > 1

    def walk(self) -> Iterator["_Folder"]:
        yield self
        for folder in self.folders.values():
            yield from folder.walk()

    def all_files(self) -> list[Path]:
        return [path for folder in self.walk() for path in folder.files]


def find_layout(root: Path, files: Iterable[Path], class_level: int | None = None) -> Layout:
    """`files` lie below `root`. With `class_level`, the classes are the folders that many levels down."""
    top = _tree(root, files)
    if class_level:
        return _at_level(top, class_level)
    top = _unwrapped(top)
    folders = list(top.folders.values())
    if not folders:
        raise NoClassesError(f"{root}: expected a folder for each class")
    parts = [folder for folder in folders if folder.part]
    if any(folder.folders for folder in parts) and _is_split(folders, parts):
        return _split(top, parts)
    if len(parts) > 1 and TRAINING in {folder.part for folder in parts} and not any(part.folders for part in parts):
        raise NoClassesError(
            _doubt(top, f"{_listed(parts)} are parts of a data set, but have no folder for each class")
        )
    if all(is_pool(folder.path.name) and folder.folders for folder in folders) and _share_names(folders):
        return _at_level(top, 2)
    _refuse_doubtful_classes(top)
    return _at_level(top, 1) if all(map(_is_split_class, folders)) else _of_classes(top)


def _tree(root: Path, files: Iterable[Path]) -> _Folder:
    top = _Folder(root)
    for path in files:
        folder = top
        for name in path.parts[len(root.parts) : -1]:
            folder = folder.folders.get(name) or folder.folders.setdefault(name, _Folder(folder.path / name))
        folder.files.append(path)
    return top


def _unwrapped(folder: _Folder) -> _Folder:
    """Archives put their content in a folder, or several. A lone class with a folder for each person is no such one."""
    if len(folder.folders) != 1:
        return folder
    (only,) = folder.folders.values()
    inner, name = _unwrapped(only), only.path.name
    is_wrapper = name.lower() in _WRAPPERS or name == folder.path.name or (only.part and only.part == folder.part)
    holds_parts = any(part.part and part.folders for part in only.folders.values())
    if only.folders and (
        is_wrapper or (not only.part and (inner is not only or holds_parts or only.holds_expressions))
    ):
        return inner
    return folder


def _is_split(folders: Sequence[_Folder], parts: Sequence[_Folder]) -> bool:
    """One folder called `train` among others may be a class of vehicles, but not with a `test` beside it."""
    has_classes = any(folder.part == TRAINING and folder.folders for folder in parts)
    return len(parts) == len(folders) or (has_classes and any(folder.part != TRAINING for folder in parts))


def _split(top: _Folder, parts: Sequence[_Folder]) -> Layout:
    def of_part(part: str) -> list[_Folder]:
        return [_unwrapped(folder) for folder in parts if folder.part == part and folder.folders]

    training = of_part(TRAINING)
    test = next(filter(None, map(of_part, TEST_PARTS)), [])
    for folder in (*training, *test):
        _refuse_doubtful_classes(folder)
    others = [path for folder in top.folders.values() if not folder.part for path in folder.all_files()]
    return Layout(
        _examples_in(training),
        _examples_in(test) if any(folder.part != TRAINING for folder in parts) else None,
        [folder.path for folder in training],
        [*top.files, *others, *(path for folder in (*training, *test) for path in folder.files)],
    )


def _of_classes(top: _Folder) -> Layout:
    return Layout(_examples_in([top]), None, [top.path], top.files)


def _examples_in(parents: Sequence[_Folder]) -> list[Example]:
    return _in_order(
        _example(path, path.parts[len(parent.path.parts) :])
        for parent in parents
        for folder in parent.folders.values()
        for path in folder.all_files()
    )


def _at_level(top: _Folder, level: int) -> Layout:
    """Classes of the same name are joined. Any other folder on a file's path may name its part."""
    by_part: dict[str, list[Example]] = {}
    unused = []
    for path in top.all_files():
        folders = list(path.parts[len(top.path.parts) : -1])
        if len(folders) < level:
            unused.append(path)
            continue
        class_name = folders.pop(level - 1)
        part = next(filter(None, map(part_of, folders)), TRAINING)
        name = (class_name, *(folder for folder in folders if not part_of(folder)), path.name)
        by_part.setdefault(part, []).append(_example(path, name))
    if not by_part:
        raise FfpError(f"{top.path}: no folder {level} levels down has examples; give a lower --class-level")
    test = next((_in_order(by_part[part]) for part in TEST_PARTS if part in by_part), None)
    return Layout(_in_order(by_part.get(TRAINING, [])), test, (), unused)


def _refuse_doubtful_classes(top: _Folder) -> None:
    """Refuses if the folders in `top` may well be something other than classes."""
    for folder in top.folders.values():
        name, is_class = folder.path.name, is_expression(folder.path.name)
        if folder.part and (len(folder.folders) > 1 or top.holds_expressions):
            raise FfpError(_doubt(top, f"{name!r} may be a part of the data set, and not a class"))
        if not is_class and _unwrapped(folder).holds_expressions:
            raise FfpError(_doubt(top, f"{name!r} holds {_listed(_unwrapped(folder).folders.values())}", folder))
        inner = next((inner for inner in folder.walk() if any(map(_is_training_part, inner.folders.values()))), None)
        if inner and not is_class:
            raise FfpError(_doubt(top, f"{inner.path} holds a training part with classes of its own", folder))


def _is_training_part(folder: _Folder) -> bool:
    return folder.part == TRAINING and len(folder.folders) > 1


def _is_split_class(folder: _Folder) -> bool:
    """As in `happy/train` and `happy/test`."""
    return TRAINING in {inner.part for inner in folder.folders.values()}


def _share_names(folders: Sequence[_Folder]) -> bool:
    return len(folders) > 1 and bool(set.intersection(*(set(folder.folders) for folder in folders)))


def _doubt(top: _Folder, cause: str, deeper: _Folder | None = None) -> str:
    joined = f", or --class-level 2 to join the classes inside {deeper.path.name!r} with the others'" if deeper else ""
    return (
        f"{top.path}: cannot tell which folders are the classes: {cause}. Name the folder that holds the classes with "
        f"--data, or give --data {top.path} with --class-level 1 if they are {_listed(top.folders.values())}{joined}"
    )


def _listed(folders: Iterable[_Folder]) -> str:
    names = sorted(folder.path.name for folder in folders)
    return ", ".join(map(repr, names[:_LISTED])) + (", ..." if len(names) > _LISTED else "")


def _example(path: Path, name: Sequence[str]) -> Example:
    return Example(path, unicodedata.normalize("NFC", name[0]), "/".join(name))


def _in_order(examples: Iterable[Example]) -> list[Example]:
    return sorted(examples, key=lambda example: (example.class_name, example.name, example.path))
