"""Targets for the twelve action units: labels where there are any, and otherwise what the expression implies."""

import numpy as np

from ffp.errors import FfpError
from ffp.heads import ACTION_UNITS
from ffp.model_file import CLASSES
from host.pipelines.paper.parts import UNITS
from training.data.names import plain_name
from training.dataset import Dataset

# The units that each expression usually shows, by how its name starts.
USUAL_UNITS = {
    "happ": ("AU6", "AU25"),
    "sad": ("AU1", "AU4", "AU15", "AU17"),
    "fear": ("AU1", "AU2", "AU4", "AU5", "AU25", "AU26"),
    "surpris": ("AU1", "AU2", "AU5", "AU25", "AU26"),
    "disgust": ("AU9", "AU10", "AU15", "AU16", "AU17"),
    "ang": ("AU4", "AU5"),
}


def labelled_units(dataset: Dataset) -> dict[str, np.ndarray]:
    """Those of the twelve that have a label for at least one example."""
    names = dataset.labels_of(ACTION_UNITS)
    columns = {name: dataset.targets_of(ACTION_UNITS)[:, names.index(name)] for name in UNITS if name in names}
    return {name: column for name, column in columns.items() if not np.isnan(column).all()}


def unit_targets(dataset: Dataset) -> dict[str, np.ndarray]:
    labelled = labelled_units(dataset)
    return {unit: labelled[unit] if unit in labelled else _derived(dataset, unit) for unit in UNITS}


def _derived(dataset: Dataset, unit: str) -> np.ndarray:
    """The share of the example's votes that go to expressions with this unit."""
    starts = tuple(start for start, units in USUAL_UNITS.items() if unit in units)
    showing = np.array([plain_name(name).startswith(starts) for name in dataset.class_names])
    if not showing.any():
        raise FfpError(
            f"{unit} has no labels, and no class implies it (one named {' or '.join(f'{s}...' for s in starts)}): "
            f"add a column {unit} to the --labels file"
        )
    return dataset.targets_of(CLASSES)[:, showing].sum(axis=1)
