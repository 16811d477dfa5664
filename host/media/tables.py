"""CSV files as spreadsheets save them."""

import csv
import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from ffp.errors import FfpError

_MAX_TITLE_LINES = 20
_MAX_HEADER_CHARACTERS = 1 << 16
_MISSING = ("", "na", "n/a", "#n/a", "nan")
_DOUBTFUL = re.compile(r"[1-9][.,]\d{3}")  # between semicolons or tabs, either sign may set off thousands


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]  # by column name, in lower case and with underscores for spaces
    decimal_comma: bool

    @property
    def blank(self) -> bool:
        return not any(self.cells.values())

    def error(self, cause: str) -> FfpError:
        return FfpError(f"{self.path}, line {self.line}: {cause}")

    def number(self, column: str, low: float, high: float) -> float:
        """The cell's value, or NaN if it is empty. 1.250 is refused if 1250 is in range too."""
        text = unicodedata.normalize("NFKC", self.cells[column])  # East Asian keyboards type full-width digits
        if text.lower() in _MISSING:
            return math.nan
        if self.decimal_comma and _DOUBTFUL.fullmatch(text) and (whole := int(text[0] + text[2:])) <= high:
            raise self.error(
                f"{column} {text} could be {whole} or {whole / 1000:g}: write {whole}, or use two decimals"
            )
        try:
            value = float(text.replace(",", ".") if self.decimal_comma else text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            form = ": use a decimal point, and no thousands separator or unit" if math.isnan(value) else ""
            raise self.error(f"{column} must be a number from {low:.10g} to {high:.10g}, not {text[:40]!r}{form}")
        return value


def read_table(path: Path, known: Collection[str]) -> Iterator[Row]:
    """The rows under the header, which is the first line that names one of the `known` columns."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header_line, delimiter, columns = _find_header(path, file, known)
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            for cells in filter(None, reader):
                values = [cell.strip() for cell in cells]
                named = dict(zip(columns, values + [""] * len(columns), strict=False))
                row = Row(path, header_line + reader.line_num, named, delimiter != ",")
                if any(values[len(columns) :]):
                    raise row.error(f"the row has {len(values)} cells, but the header has {len(columns)}")
                yield row
    except OSError as error:
        raise FfpError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise FfpError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise FfpError(f"{path}: {error}") from None


def _find_header(path: Path, file: TextIO, known: Collection[str]) -> tuple[int, str, list[str]]:
    lines = iter(lambda: file.readline(_MAX_HEADER_CHARACTERS), "")
    for number, line in enumerate(islice(lines, _MAX_TITLE_LINES), 1):
        for delimiter in sorted(",;\t", key=line.count, reverse=True):
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            columns = ["_".join(name.lower().split()) for name in names]
            if any(name in known for name in columns):
                if repeated := [name for name in known if columns.count(name) > 1]:
                    raise FfpError(f"{path}, line {number}: the column {repeated[0]!r} appears twice")
                return number, delimiter, columns
    raise FfpError(f"{path}: found no header with a column such as {', '.join(islice(known, 4))}")
