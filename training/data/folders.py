"""A folder of images for each class."""

import os
import unicodedata
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ffp.crop import Box, Crop
from ffp.errors import FfpError
from host.images import IMAGE_SUFFIXES, read_image, to_grey
from training.dataset import Dataset

TRAINING_FOLDERS, TEST_FOLDERS = ("train", "training"), ("test", "testing", "validation", "valid", "val")

Locator = Callable[[np.ndarray], Box | None]  # where to crop a grey image; None leaves it out

_MAX_LISTED = 10


def whole_image(grey: np.ndarray) -> Box:
    return 0, 0, grey.shape[1], grey.shape[0]


def part_folders(root: Path) -> tuple[Path, Path | None]:
    """Where the training and the test classes are. Many data sets come as train/CLASS and test/CLASS."""
    folders = {folder.name.lower(): folder for folder in _subfolders(root)}
    training, test = (
        [folders[name] for name in names if name in folders] for names in (TRAINING_FOLDERS, TEST_FOLDERS)
    )
    if not training or len(training + test) < len(folders) or not _subfolders(training[0]):
        return root, None
    return training[0], test[0] if test else None


def has_classes(root: Path) -> bool:
    """Whether the images lie in two folders or more."""
    return sum(bool(_images_in(folder)) for folder in _subfolders(part_folders(root)[0])) > 1


def read_folders(
    root: Path, size: tuple[int, int], locate: Locator, unlabelled: bool = False
) -> tuple[Dataset, np.ndarray, list[str]]:
    """Crops of (height, width), the box of each in its image, and the names of the images that were left out."""
    files = {folder: _images_in(folder) for folder in ([root] if unlabelled else _subfolders(root))}
    if not files:
        raise FfpError(f"{root}: expected a folder of images for each class, or fer2013.csv")
    for folder, paths in files.items():
        if not paths:
            empty_class = f"the class {folder.name!r} is empty; add images or remove the folder"
            raise FfpError(f"{folder}: {'the folder has no images' if unlabelled else empty_class}")

    crops, boxes, labels, names, left_out, faults = [], [], [], [], [], []
    listed = [(label, path) for label, paths in enumerate(files.values()) for path in paths]
    for label, path in tqdm(listed, "Reading", unit=" images", leave=False, disable=None):
        try:
            grey = to_grey(read_image(path))
        except FfpError as error:
            faults.append(str(error))
            continue
        name, box = path.relative_to(root).as_posix(), locate(grey)
        if box is None:
            left_out.append(name)
            continue
        crops.append(Crop.of_box(box, size[1], size[0]).sample(grey))
        boxes.append(box)
        labels.append(label)
        names.append(name)
    if faults:
        more = [f"and {len(faults) - _MAX_LISTED} more"] if len(faults) > _MAX_LISTED else []
        raise FfpError("\n  ".join(["replace or remove the images that cannot be read:", *faults[:_MAX_LISTED], *more]))
    for label, folder in enumerate(files):
        if label not in labels:
            whose = "" if unlabelled else f" of the class {folder.name!r}"
            raise FfpError(f"{folder}: the detector found no face in any image{whose}")
    class_names = [unicodedata.normalize("NFC", folder.name) for folder in files]
    dataset = Dataset.of_classes(np.stack(crops), np.array(labels), class_names, names)
    return dataset.without_labels() if unlabelled else dataset, np.array(boxes, float), left_out


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "@eaDir")


def _subfolders(root: Path) -> list[Path]:
    try:
        folders = [path for path in root.iterdir() if path.is_dir() and not _is_clutter(path.name)]
    except OSError as error:
        raise FfpError(f"{root}: {error.strerror}") from None
    return sorted(folders, key=lambda path: path.name)


def _images_in(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise FfpError(f"{error.filename}: {error.strerror}")

    paths = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not _is_clutter(name)]
        paths += [Path(parent, name) for name in names if not _is_clutter(name)]
    return sorted((path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES), key=Path.as_posix)
