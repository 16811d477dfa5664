"""Pictures of a confusion matrix and of a Pareto front. They need Matplotlib."""

import importlib.util
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ffp.errors import FfpError
from ffp.files import write_atomically
from training.evaluation import Report

_SUFFIXES = (".png", ".svg", ".pdf")
_MAX_NUMBERED_CLASSES = 20


def can_plot() -> bool:
    return importlib.util.find_spec("matplotlib") is not None


def require_plotting(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise FfpError(f"{path}: a plot's name must end in {', '.join(_SUFFIXES)}")
    if not can_plot():
        raise FfpError("plots need Matplotlib: pip install 'ffp-vision[train]'")


def plot_report(report: Report, path: Path) -> None:
    count = len(report.classes)
    figure, axes = _figure(*[min(3 + count / 2, 20)] * 2)
    shares = report.confusion / np.maximum(report.confusion.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if count <= _MAX_NUMBERED_CLASSES:
        for (row, column), examples in np.ndenumerate(report.confusion):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, examples, ha="center", va="center", color=colour)
    axes.set_xticks(range(count), report.classes, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(count), report.classes, parse_math=False)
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


def _figure(width: float, height: float) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def _save(figure: Any, path: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix.lower().removeprefix("."))
    write_atomically(path, content.getvalue())
