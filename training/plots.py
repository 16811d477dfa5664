"""Pictures of a confusion matrix, a Pareto front and a fitness history. They need Matplotlib."""

import importlib.util
import io
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ffp.errors import FfpError, require_range
from ffp.outputs import Kind, require_output_file, start_of, write_result
from host.extras import install_command
from host.output.fonts import font_for
from training.evaluation import Report
from training.genetic.history import Curves

_SUFFIXES = (".png", ".svg", ".pdf")
_MAX_NUMBERED_CLASSES = 20
_MAX_PANELS = 32
_CREATOR = "ffp-vision training plot"
_MAX_PLOT_BYTES = 16 << 20

log = logging.getLogger(__name__)


def _is_plot(path: Path) -> bool:
    """A document that only includes a plot may carry its mark too, but does not start as Matplotlib's files do."""
    start = start_of(path)
    if start.startswith(b"%PDF-1.4\n%\xac\xdc \xab\xba"):  # a PDF's metadata is at its end
        return _CREATOR.encode() in start_of(path, _MAX_PLOT_BYTES)
    return _CREATOR.encode() in start


PLOT_KIND = Kind("an earlier plot", _is_plot)


def can_plot() -> bool:
    return importlib.util.find_spec("matplotlib") is not None


def require_plotting(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise FfpError(f"{path}: a plot's name must end in {', '.join(_SUFFIXES)}")
    require_output_file(path, PLOT_KIND, "--plot")
    if not can_plot():
        raise FfpError(f"plots need Matplotlib: {install_command('train')}")


def plot_report(report: Report, path: Path) -> None:
    count = len(report.classes)
    inches = min(3 + count / 2, 20)
    figure, axes = _figure(inches, inches)
    shares = report.confusion / np.maximum(report.confusion.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if count <= _MAX_NUMBERED_CLASSES:
        for (row, column), examples in np.ndenumerate(report.confusion):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, examples, ha="center", va="center", color=colour)
    names, fonts = zip(*(_legible(name, number) for number, name in enumerate(report.classes, 1)), strict=True)
    axes.set_xticks(range(count), names, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(count), names, parse_math=False)
    for label, font in zip([*axes.get_xticklabels(), *axes.get_yticklabels()], fonts * 2, strict=True):
        label.get_fontproperties().set_file(font)
    axes.set(xlabel="answer", ylabel="right class")
    axes.set_title(report.summary(), fontsize="medium")
    _save(figure, path)


def plot_front(members: Sequence[Mapping[str, Any]], path: Path) -> None:
    accuracy, cycles, memory = ([member[key] for member in members] for key in ("accuracy", "cycles", "bytes"))
    figure, axes = _figure(6.4, 4)
    points = axes.scatter(np.divide(memory, 1000), np.multiply(accuracy, 100), c=np.divide(cycles, 1000))
    figure.colorbar(points, label="thousand cycles")
    axes.set(xlabel="the engine's table (kB)", ylabel="integer accuracy (%)")
    axes.grid(alpha=0.3)
    _save(figure, path)


def plot_histories(histories: Mapping[str, Curves], path: Path) -> None:
    """A panel for each stage and objective: the population's mean, in a band from its least to its greatest value."""
    panels = [(stage, *item) for stage, curves in histories.items() for item in curves.items()]
    require_range("the number of curves in a history", len(panels), 1, _MAX_PANELS)
    columns = min(len(panels), 4)
    rows = -(-len(panels) // columns)
    figure, grid = _figure(0.6 + 2.4 * columns, 2.4 * rows, rows, columns)
    for axes, (stage, objective, curve) in zip(np.ravel(grid), panels, strict=False):
        axes.fill_between(curve["generation"], curve["min"], curve["max"], alpha=0.3, linewidth=0)
        axes.plot(curve["generation"], curve["mean"], linewidth=0.8)
        axes.set_title(stage, fontsize="small", parse_math=False)
        axes.set_xlabel("generation")
        axes.set_ylabel(objective, parse_math=False)
        axes.grid(alpha=0.3)
    _save(figure, path)


def _legible(name: str, number: int) -> tuple[str, str | None]:
    """A class's label, and the font file for it if Matplotlib's own font lacks its letters."""
    from matplotlib import font_manager

    letters = font_manager.get_font(font_manager.findfont(font_manager.FontProperties())).get_charmap()
    if all(ord(letter) in letters for letter in name):
        return name, None
    with warnings.catch_warnings(action="ignore"):
        file = getattr(font_for(name, 10), "path", None)
    if isinstance(file, str):
        return name, file
    log.warning("No font has the letters of %r (FFP_FONT names one), so the plot calls it class %d", name, number)
    return f"class {number}", None


def _figure(width: float, height: float, rows: int = 1, columns: int = 1) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns)


def _save(figure: Any, path: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix.lower().removeprefix("."), metadata={"Creator": _CREATOR})
    write_result(path, PLOT_KIND, content.getvalue())
