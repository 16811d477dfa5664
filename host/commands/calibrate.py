"""`ffp calibrate`."""

import math
from pathlib import Path

import numpy as np

from ffp.errors import FfpError
from host.analyzer import Analyzer
from host.eyes.calibration import Calibration, load_calibration, same_shape, save_calibration, shape_of
from host.eyes.distance import Size
from host.images import MAX_PIXELS, read_image

_MAX_CM = 100_000
_MEASURED = ("eye_pixels", "width", "height")


def run(table: Path, out: Path) -> int:
    from training.tables import read_table

    if out.exists():
        try:
            load_calibration(out)
        except FfpError:
            raise FfpError(f"{out} exists and is not a calibration: choose another name for --out") from None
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
            limits = {"distance_cm": _MAX_CM} | ({} if photo else dict.fromkeys(_MEASURED, MAX_PIXELS))
            values = [row.number(name, 1, high) if name in row.cells else math.nan for name, high in limits.items()]
            if np.isnan(values).any():
                raise row.error(f"a row needs distance_cm, and a file or {', '.join(_MEASURED)}")
            try:
                spacing, size = _measure(analyzer, table.parent / photo) if photo else (values[1], _size(*values[2:]))
            except FfpError as error:
                raise row.error(str(error)) from None
            if sizes and not same_shape(shape_of(size), shape_of(sizes[0])):
                raise row.error(f"{size[0]}x{size[1]} is another shape than line {lines[0]}'s: use uncropped pictures")
            lines.append(row.line)
            distances.append(values[0])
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


def _size(width: float, height: float) -> Size:
    if not (width.is_integer() and height.is_integer()):
        raise FfpError(f"width and height are whole pixels, with no thousands separator, not {width:g} and {height:g}")
    return int(width), int(height)


def _measure(analyzer: Analyzer, photo: Path) -> tuple[float, Size]:
    """The eye spacing of the photo's largest face."""
    pixels = read_image(photo)
    faces = analyzer.analyze(pixels)
    if not faces or faces[0].eyes is None:
        raise FfpError(f"{photo}: no face found")
    return math.dist(*faces[0].eyes), (pixels.shape[1], pixels.shape[0])
