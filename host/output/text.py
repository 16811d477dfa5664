"""Results as JSON lines or as a table."""

import json
import sys
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple, Protocol, TextIO

from tqdm import tqdm

from ffp.console import printable
from host.results import Analysis

_MAX_SOURCE_COLUMN = 60


class Place(NamedTuple):
    source: str
    frame: int = 0
    seconds: float | None = None  # in a video


class Output(Protocol):
    def result(self, place: Place, analysis: Analysis) -> None: ...

    def failure(self, source: str, error: str) -> None: ...


class JsonLines:
    def result(self, place: Place, analysis: Analysis) -> None:
        found = {"faces": analysis.faces, **analysis.runs()}
        known = {name: value for name, value in place._asdict().items() if value is not None}
        _print(json.dumps(known | found), sys.stdout)

    def failure(self, source: str, error: str) -> None:
        _print(json.dumps({"source": source, "error": error}), sys.stdout)


class Table:
    """A row a face, printed as it comes."""

    def __init__(self, sources: Iterable[str], class_names: Iterable[str], distances: bool = False) -> None:
        self.source_width = min(max(map(_width, ["source", *sources])), _MAX_SOURCE_COLUMN)
        self.class_width = max(map(_width, ["expression", *class_names]))
        self.distances, self.headed = distances, False

    def result(self, place: Place, analysis: Analysis) -> None:
        source, frame, _ = place
        if not self.headed:
            self._row("source", "frame", ["x", "y", "width", "height"], "expression", "score", "cm")
            self.headed = True
        for face in analysis.faces:
            score, name = f"{face.top_score:.2f}", face.get("identity", "")
            self._row(source, frame, face.box, face.label, score, face.distance_cm, name)
        if not analysis.faces:
            self._row(source, frame, "----", "no face", "", None)

    def failure(self, source: str, error: str) -> None:
        tell(error)

    def _row(
        self,
        source: str,
        frame: object,
        box: Iterable[object],
        expression: str,
        score: str,
        distance: object,
        name: str | None = "",
    ) -> None:
        numbers = "".join(f"{value:>7}" for value in (frame, *box))
        row = f"{_padded(source, self.source_width)}{numbers}  {_padded(expression, self.class_width)}  {score:>5}"
        if self.distances and distance is not None:
            row += f"{distance:>8}"
        row += f"  {'(stranger)' if name is None else name}"
        _print(row.rstrip(), sys.stdout)


def _width(text: str) -> int:
    """In a terminal's cells: two for an East Asian letter, and none for an accent."""
    letters = (letter for letter in printable(text) if unicodedata.category(letter) != "Mn")
    return sum(2 if unicodedata.east_asian_width(letter) in ("W", "F") else 1 for letter in letters)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def tell(message: object) -> None:
    _print(f"ffp: {message}", sys.stderr)


def _print(line: str, file: TextIO) -> None:
    tqdm.write(printable(line), file)  # keeps clear of any progress bar
    file.flush()
