"""Results as a CSV file for spreadsheets: a row a face."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from ffp.errors import FfpError
from ffp.outputs import Kind, require_output_file, start_of, writing_result
from host.output.text import Place
from host.results import Analysis, Face

_PLACE = ("source", "frame", "seconds", "faces")
_BOX = ("x", "y", "width", "height")
_POINTS = tuple(f"{point}_{axis}" for point in ("left_eye", "right_eye", "mouth") for axis in "xy")
_MEASURES = ("roll_degrees", "distance_cm", "zone", "confidence")

_ENCODING = "utf-8-sig"  # without the mark, Excel takes the system's code page
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # East Asian Excel takes the full-width signs too
_DECIMALS = 6


class CsvRows:
    def __init__(self, file: TextIO, classes: Sequence[str], units: Sequence[str], decimal_comma: bool) -> None:
        columns = [*_PLACE, *_BOX, "emotion", "score", "identity", "error", *_POINTS, *_MEASURES]
        columns += [*(f"score_{name}" for name in classes), *(f"unit_{name}" for name in units), "facing"]
        self.columns, self.decimal_comma = columns, decimal_comma
        # All text is in quotes, since some spreadsheets split at commas and semicolons alike.
        self.writer = csv.writer(file, delimiter=";" if decimal_comma else ",", quoting=csv.QUOTE_NONNUMERIC)
        self.writer.writerow(columns)

    def result(self, place: Place, analysis: Analysis) -> None:
        shared = dict(zip(_PLACE, (*place, len(analysis.faces)), strict=True))
        for cells in [_cells(face) for face in analysis.faces] or [{}]:
            self._row(shared | cells)

    def failure(self, source: str, error: str) -> None:
        self._row({"source": source, "error": error})

    def _row(self, cells: dict[str, Any]) -> None:
        self.writer.writerow(self._spelled(cells.get(column)) for column in self.columns)

    def _spelled(self, value: object) -> object:
        if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
            return f"'{value}"
        if isinstance(value, float):
            text = f"{value:z.{_DECIMALS}f}".rstrip("0").rstrip(".")
            return _Number(text.replace(".", ",") if self.decimal_comma else text)
        return value


class _Number:
    """Digits that `csv` writes as they are, and without quotes."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text

    def __float__(self) -> float:
        return float(self.text.replace(",", "."))


@contextmanager
def csv_output(path: Path, classes: Sequence[str], units: Sequence[str], decimal_comma: bool) -> Iterator[CsvRows]:
    """The file takes its name only once it is whole."""
    if path.suffix.lower() != ".csv":  # `--csv *.jpg` must not cost a photo
        raise FfpError(f"--csv takes the name of the file to write, ending in .csv, not {path}")
    kind = Kind("a table of results", _holds_results)
    require_output_file(path, kind, "--csv")
    with ExitStack() as stack:
        try:
            partial = stack.enter_context(writing_result(path, kind))
            # A file's name need not be valid text.
            file = stack.enter_context(partial.open("w", encoding=_ENCODING, errors="backslashreplace", newline=""))
        except OSError as error:
            raise FfpError(f"{path}: cannot write this file for --csv: {error.strerror}") from None
        yield CsvRows(file, classes, units, decimal_comma)


def _holds_results(path: Path) -> bool:
    start = start_of(path).decode(_ENCODING, errors="replace")
    return start.replace('"', "").replace(";", ",").startswith(",".join(_PLACE))


def _cells(face: Face) -> dict[str, Any]:
    points = [*face.eyes[0], *face.eyes[1], *face.mouth] if face.eyes else []
    return {
        **dict(zip(_BOX, face.box, strict=True)),
        **dict(zip(_POINTS, points, strict=False)),
        **{name: face.get(name) for name in ("emotion", "identity", *_MEASURES)},
        "score": face.top_score,
        "facing": None if face.get("facing") is None else int(face.facing),
        **{f"score_{name}": score for name, score in face.scores.items()},
        **{f"unit_{name}": score for name, score in (face.action_units or {}).items()},
    }
