"""`ffp calibrate`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ffp.errors import FfpError
from ffp.outputs import require_output_file
from host.analyzer import Analyzer
from host.images import MAX_PIXELS, read_image
from host.pipelines.eyes.calibration import CALIBRATION_KIND, Calibration, same_shape, save_calibration, shape_of
from host.pipelines.eyes.distance import Size

if TYPE_CHECKING:
    from host.media.tables import Row

_MAX_CM = 100_000
_MIN_SIDE = 16  # less is a side such as 1,000, read as a fraction
_MEASURED = ("eye_pixels", "width", "height")


def run(table: Path, out: Path) -> int:
    from host.media.tables import read_table

    require_output_file(out, CALIBRATION_KIND)
    lines: list[int] = []
    sizes: list[Size] = []
    distances, spacings = [], []
    with Analyzer() as analyzer:
        for row in read_table(table, ("distance_cm", "file", *_MEASURED)):
            if row.blank:
                continue
            if "distance_cm" not in row.cells or not ("file" in row.cells or set(_MEASURED) <= row.cells.keys()):
                raise FfpError(f"{table}: the columns are distance_cm and file, or distance_cm, {', '.join(_MEASURED)}")
            photo = row.cells.get("file")
            distance = _number(row, "distance_cm", _MAX_CM)
            spacing, size = _measured_in(row, analyzer, table.parent / photo) if photo else _given_in(row)
            if sizes and not same_shape(shape_of(size), shape_of(sizes[0])):
                raise row.error(f"{size[0]}x{size[1]} is another shape than line {lines[0]}'s: use uncropped pictures")
            lines.append(row.line)
            distances.append(distance)
            spacings.append(spacing)
            sizes.append(size)
    if not lines:
        raise FfpError(f"{table}: the table has no measurements")
    try:
        calibration = Calibration.fit(np.max(sizes, axis=1) / spacings, np.array(distances), shape_of(sizes[0]))
    except FfpError as error:
        raise FfpError(f"{table}: {error}") from None
    save_calibration(calibration, out)
    print("line  eye pixels  measured cm  fitted cm")
    for line, spacing, size, distance in zip(lines, spacings, sizes, distances, strict=True):
        print(f"{line:4}  {spacing:10.1f}  {distance:11.1f}  {calibration.distance_cm(spacing, size):9.1f}")
    print(f"Wrote {out}")
    return 0


def _number(row: "Row", column: str, high: int) -> float:
    if math.isnan(value := row.number(column, 1, high) if column in row.cells else math.nan):
        raise row.error(f"a row needs distance_cm, and a file or {', '.join(_MEASURED)}")
    return value


def _given_in(row: "Row") -> tuple[float, Size]:
    sides = row.cells.get("width", ""), row.cells.get("height", "")
    width, height = (_number(row, side, MAX_PIXELS) for side in ("width", "height"))
    if not (width.is_integer() and height.is_integer()) or min(width, height) < _MIN_SIDE:
        raise row.error(f"width and height are whole pixels, with no thousands separator, not {' and '.join(sides)}")
    return _number(row, "eye_pixels", int(max(width, height))), (int(width), int(height))


def _measured_in(row: "Row", analyzer: Analyzer, photo: Path) -> tuple[float, Size]:
    """The eye spacing of the photo's largest face."""
    try:
        pixels = read_image(photo)
        faces = analyzer.analyze(pixels)
    except FfpError as error:
        raise row.error(str(error)) from None
    if not faces or (eyes := faces[0].frontal_eyes) is None:
        raise row.error(f"{photo}: no face found")
    return eyes.spacing, (pixels.shape[1], pixels.shape[0])
