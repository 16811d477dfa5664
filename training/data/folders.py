"""The images in a data set's folders, and their crops."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ffp.crop import Box, Crop
from ffp.errors import FfpError
from host.images import IMAGE_SUFFIXES, read_image, to_grey
from host.media.folders import files_below
from host.media.kinds import Kind, is_still
from training.data.layout import Example, Layout
from training.dataset import Dataset
from training.progress import progress_of

Locator = Callable[[np.ndarray], tuple[Box, float] | None]  # the box to crop of a grey image, and its roll

IMAGES = Kind("image", IMAGE_SUFFIXES, is_still)

_MAX_LISTED = 10
_MAX_LINKS_TO_A_FOLDER = 16  # links that fan out and join again would otherwise be followed without end

log = logging.getLogger(__name__)


def whole_image(grey: np.ndarray) -> tuple[Box, float]:
    return (0, 0, grey.shape[1], grey.shape[0]), 0.0


def all_files(root: Path) -> list[Path]:
    """A linked folder counts under each of its names, since a split may be made of links into the same data."""

    def refuse(error: OSError) -> None:
        raise FfpError(f"{error.filename}: {error.strerror}")

    found = files_below(root, refuse, most_visits=_MAX_LINKS_TO_A_FOLDER)
    return [root / below for below in found if not any(map(is_clutter, below.parts))]


def find_files(root: Path, kind: Kind = IMAGES) -> list[Path]:
    found = []
    for path in all_files(root):
        if kind.takes(path):
            found.append(path)
        elif not path.exists():
            raise FfpError(f"{path}: this link leads nowhere; mend it or remove it")
    return found


def require_no_empty_class(layout: Layout) -> None:
    filled = {example.name.partition("/")[0] for example in layout.training}
    for parent in layout.class_folders:
        for folder in sorted(parent.iterdir()):
            if folder.name not in filled and not is_clutter(folder.name) and folder.is_dir():
                raise FfpError(f"{folder}: the class {folder.name!r} is empty; add images or remove the folder")


def read_examples(examples: Sequence[Example], size: tuple[int, int], locate: Locator) -> tuple[Dataset, np.ndarray]:
    """A crop of (height, width) for each example, then its box and roll. One that `locate` leaves out has NaN."""
    crops, boxes = np.zeros((len(examples), *size), np.uint8), np.full((len(examples), 5), np.nan)
    faults = []
    for number, example in enumerate(progress_of(examples, "Reading", "images")):
        try:
            grey = to_grey(read_image(example.path))
        except FfpError as error:
            faults.append(str(error))
            continue
        if (place := locate(grey)) is None:
            log.warning("%s: no face found; left out", example.path)
        else:
            box, roll = place
            crops[number], boxes[number] = Crop.of_box(box, size[1], size[0], roll).sample(grey), (*box, roll)
    if faults:
        more = [f"and {len(faults) - _MAX_LISTED} more"] if len(faults) > _MAX_LISTED else []
        raise FfpError("\n  ".join(["replace or remove the images that cannot be read:", *faults[:_MAX_LISTED], *more]))
    class_names, labels = np.unique([example.class_name for example in examples], return_inverse=True)
    return Dataset.of_classes(crops, labels, class_names.tolist(), [example.name for example in examples]), boxes


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "@eaDir")
