"""A run's fitness history: a DEAP logbook for each stage, and the file that keeps them."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from deap import tools

from ffp.errors import FfpError
from ffp.files import read_with
from ffp.outputs import json_kind, write_result
from training.genetic.individuals import Individual
from training.session import Arrays, Stage

FORMAT_VERSION = 1
HISTORY_KIND = json_kind("a fitness history", "version", "fitness_history")
STATISTICS = {"min": np.min, "mean": np.mean, "max": np.max}

_RECORD_BITS = 9  # a long run keeps 256 to 512 evenly spaced generations
_MAX_FILE_BYTES = 64 << 20

Curves = dict[str, dict[str, list[float]]]  # by objective: "generation", and each of STATISTICS


class History:
    """For each generation and objective, the population's least, mean and greatest value."""

    def __init__(self, stage: Stage, objectives: Sequence[str]) -> None:
        self._objectives, self._last = objectives, stage.total
        self._generation = stage.state["step"]
        self._statistics = tools.Statistics(lambda individual: individual.fitness.values)
        for name, function in STATISTICS.items():
            self._statistics.register(name, function, axis=0)
        self._logbook = tools.Logbook()
        for row in stage.saved.get("history", ()):
            self._logbook.record(generation=int(row[0]), **dict(zip(STATISTICS, np.split(row[1:], 3), strict=True)))
        stage.session.histories[stage.name] = self.curves

    def record(self, population: Sequence[Individual]) -> int:
        """Counts a generation, and gives its number, from 1."""
        number = self._generation = self._generation + 1
        interval = 1 << max(number.bit_length() - _RECORD_BITS, 0)
        if number == interval << _RECORD_BITS - 1:  # the interval has just doubled
            self._logbook[1:] = [record for record in self._logbook[1:] if record["generation"] % interval == 0]
        if population and (number % interval == 0 or number == self._last):
            self._logbook.record(generation=number, **self._statistics.compile(population))
        return number

    def arrays(self) -> Arrays:
        rows = [np.hstack([record[name] for name in ("generation", *STATISTICS)]) for record in self._logbook]
        return {"history": np.array(rows, float)}

    def curves(self) -> Curves:
        return {
            objective: {"generation": self._logbook.select("generation")}
            | {name: [float(f"{values[place]:.6g}") for values in self._logbook.select(name)] for name in STATISTICS}
            for place, objective in enumerate(self._objectives)
        }


def save_histories(histories: Mapping[str, Callable[[], Curves]], path: Path) -> None:
    stages = {name: curves() for name, curves in histories.items()}
    write_result(path, HISTORY_KIND, json.dumps({"version": FORMAT_VERSION, "fitness_history": stages}))


def load_histories(path: Path) -> dict[str, Curves]:
    """By stage."""
    return read_with(_decode, path, max_bytes=_MAX_FILE_BYTES, missing="no such file")


def _decode(content: bytes) -> dict[str, Curves]:
    def checked(curve: Any) -> dict[str, list[float]]:
        names = ("generation", *STATISTICS)
        columns = np.array([curve[name] for name in names], float).reshape(len(names), len(curve["generation"]))
        return dict(zip(names, columns.tolist(), strict=True))

    try:
        description = json.loads(content)
        stages, version = description["fitness_history"], description["version"]
        if version != FORMAT_VERSION:
            raise FfpError(f"the history has format version {version!r}, not {FORMAT_VERSION}: upgrade ffp-vision")
        return {stage: {name: checked(curve) for name, curve in curves.items()} for stage, curves in stages.items()}
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        raise FfpError("not a fitness history, or a damaged one; a run writes one as FILE.history.json") from None
