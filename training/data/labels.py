"""The optional labels CSV: action units and eye positions for the images of a data set."""

from pathlib import Path

import numpy as np

from ffp.errors import FfpError
from ffp.heads import ACTION_UNITS, EYE_GAIN, EYES
from ffp.network import Head
from host.media.tables import Row, read_table
from host.pipelines.eyes.geometry import NOMINAL_EYES
from training.data.matching import Images, rows_of_images
from training.dataset import Dataset

# MediaPipe blendshapes that stand in for action units, each with the score at which the unit counts as present.
STAND_INS = {
    1: (("browinnerup",), 0.5),
    2: (("browouterupleft", "browouterupright"), 0.5),
    4: (("browdownleft", "browdownright"), 0.2),
    5: (("eyewideleft", "eyewideright"), 0.1),
    10: (("mouthupperupleft", "mouthupperupright"), 0.2),
    12: (("mouthsmileleft", "mouthsmileright"), 0.5),
    15: (("mouthfrownleft", "mouthfrownright"), 0.1),
    16: (("mouthlowerdownleft", "mouthlowerdownright"), 0.4),
    17: (("mouthshruglower",), 0.1),
    26: (("jawopen",), 0.25),
}
LIPS_PART, LIPS_PART_GAP = 25, 0.06  # the unit, and the gap between the inner lips that marks it, in eye distances

_EYE_COLUMNS = ("eye_l_x", "eye_l_y", "eye_r_x", "eye_r_y")
_LIP_COLUMNS = ("lip_upper_inner_x", "lip_upper_inner_y", "lip_lower_inner_x", "lip_lower_inner_y")
_UNIT_COLUMNS = {f"{au}{unit:0{digits}}": unit for unit in range(1, 100) for au in ("au", "au_") for digits in (1, 2)}
_KNOWN = ("file", *_EYE_COLUMNS, *_UNIT_COLUMNS, *(name for names, _ in STAND_INS.values() for name in names))
_FACS_INTENSITIES = tuple("abcde")
_REACH = 4  # a marked point may lie outside the crop, but not this many times as far from the image's corner


def with_labels(dataset: Dataset, path: Path, images: Images, boxes: np.ndarray) -> Dataset:
    """The data set with a head for each kind of label in the file. `boxes` has each crop's box and roll, or NaN."""
    boxes, rolls = boxes[:, :4], boxes[:, 4:]
    table = list(read_table(path, _KNOWN))
    if all(row.blank for row in table):
        raise FfpError(f"{path}: the table has no rows under its header")
    rows = rows_of_images(table, images, label_columns={*_KNOWN, *_LIP_COLUMNS} - {"file"})
    present = table[0].cells.keys()
    rows = {number: row for number, row in rows.items() if not np.isnan(boxes[number, 0])}
    reach = np.ceil(_REACH * (boxes[:, :2] + boxes[:, 2:]).max(axis=1))

    def columns(names: tuple[str, ...], pixels: bool = False) -> np.ndarray:
        values = np.full((len(dataset), len(names)), np.nan)
        for number, row in rows.items():
            low, high = (-reach[number], reach[number]) if pixels else (0, 1)
            values[number] = [row.number(name, low, high) for name in names]
        return values

    units = {
        unit: _soft_presence(columns(names).mean(axis=1), threshold)
        for unit, (names, threshold) in STAND_INS.items()
        if present >= set(names)
    }
    missing = [name for name in _EYE_COLUMNS if name not in present]
    if 0 < len(missing) < len(_EYE_COLUMNS):
        raise FfpError(f"{path}: the eyes need four columns, and {missing[0]!r} is missing")
    eyes = None if missing else columns(_EYE_COLUMNS, pixels=True)
    if eyes is not None and present >= set(_LIP_COLUMNS):
        gap = _length(columns(_LIP_COLUMNS, pixels=True)) / np.maximum(_length(eyes), 1)
        units[LIPS_PART] = _soft_presence(np.minimum(gap, 1), LIPS_PART_GAP)
    for name in present & _UNIT_COLUMNS.keys():
        units[_UNIT_COLUMNS[name]] = np.full(len(dataset), np.nan)
        units[_UNIT_COLUMNS[name]][list(rows)] = [_coded_presence(row, name) for row in rows.values()]
    if not units and eyes is None:
        raise FfpError(f"{path}: found no action units (such as AU12) and no eyes ({', '.join(_EYE_COLUMNS)})")

    if units:
        head = Head(name=ACTION_UNITS, labels=tuple(f"AU{unit}" for unit in sorted(units)), kind="sigmoid")
        dataset = dataset.with_head(head, np.stack([units[unit] for unit in sorted(units)], axis=1))
    if eyes is not None:
        eyes = np.where(eyes[:, :1] > eyes[:, 2:3], np.roll(eyes, 2, axis=1), eyes)  # the image's left comes first
        points = eyes[:, ::2] + 1j * eyes[:, 1::2]
        centres = (boxes[:, :2] + boxes[:, 2:] / 2) @ np.array([[1], [1j]])
        points += (points - centres) * (np.exp(-1j * rolls) - 1)  # into the upright crop
        eyes = np.stack([points.real, points.imag], axis=2).reshape(-1, 4)
        places = (eyes - np.tile(boxes[:, :2], 2)) / np.tile(boxes[:, 2:], 2)
        dataset = dataset.with_head(EYES, (places - NOMINAL_EYES) * EYE_GAIN)
    return dataset


def _length(points: np.ndarray) -> np.ndarray:
    return np.hypot(*(points[:, :2] - points[:, 2:]).T)


def _soft_presence(scores: np.ndarray, threshold: float) -> np.ndarray:
    """One half at the threshold, and in the same order as the scores."""
    present, absent = (scores * (1 - threshold)) ** 2, ((1 - scores) * threshold) ** 2
    return present / (present + absent)


def _coded_presence(row: Row, column: str) -> float:
    """A probability as it is; a FACS intensity, 1 to 5 or A to E, as present."""
    return 1.0 if row.cells[column].lower() in _FACS_INTENSITIES else float(np.minimum(row.number(column, 0, 5), 1))
