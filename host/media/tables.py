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
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?P<mark>[., '])\d{3}((?P=mark)\d{3})*(?P<fraction>[.,]\d+)?")  # 1,250.5
_AMBIGUOUS = re.compile(r"[1-9][.,]\d{3}")  # between semicolons or tabs, either sign may set off thousands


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

    def number(self, column: str, low: float, high: float, likely_below: float = math.inf) -> float:
        """The cell's value, or NaN if it is empty. 1.250 is refused if 1250 would be a likely value too."""
        text = self.cells[column]
        plain = text if text.isascii() else unicodedata.normalize("NFKC", text)
        if self.decimal_comma and _AMBIGUOUS.fullmatch(plain):
            whole = int(plain[0] + plain[2:])
            if whole < min(high, likely_below):
                raise self.error(
                    f"{column} {text} could be {whole} or {whole / 1000:g}: write {whole}, or use two decimals"
                )
        if grouped := _GROUPED.fullmatch(plain):
            mark, fraction = grouped["mark"], grouped["fraction"]
            if mark in " '" or (fraction and mark not in fraction):
                plain = plain.replace(mark, "").replace(",", ".")
        try:
            value = float(plain.replace(",", ".") if self.decimal_comma else plain)
        except ValueError:
            value = math.nan
        if not low <= value <= high and text.lower() not in _MISSING:
            raise self.error(f"{column} must be a number from {low:.10g} to {high:.10g}, not {text[:40]!r}")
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
