"""How well the paper's networks read cropped faces, in integers, with the eyes found by the template."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ffp.model_file import CLASSES
from ffp.network import Network
from host.pipelines.paper.parts import EXPRESSION, PARTS, UNITS
from training.dataset import Dataset
from training.evaluation import Report, auc, evaluate
from training.paper.faces import matched_eyes, read_part
from training.paper.units import labelled_units


@dataclass(frozen=True)
class PaperReport:
    expressions: Report
    unit_auc: dict[str, float]  # of the units that have labels

    def as_text(self) -> str:
        lines = [self.expressions.as_text()]
        if self.unit_auc:
            areas = ", ".join(f"{unit} {area:.2f}" for unit, area in self.unit_auc.items())
            lines += ["", f"Mean AUC of the labelled units: {np.mean(list(self.unit_auc.values())):.3f} ({areas})"]
        return "\n".join(lines)


def evaluate_networks(networks: Mapping[str, Network], faces: Dataset, copies: np.ndarray | None = None) -> PaperReport:
    eyes = matched_eyes(faces)
    units = np.hstack([read_part(networks[part.name], part, faces, eyes)[:, 1:] for part in PARTS])
    classes = tuple(head for head in faces.heads if head.name == CLASSES)
    answered = replace(faces, inputs=units, heads=classes, targets=faces.targets_of(CLASSES))
    areas = {unit: auc(units[:, UNITS.index(unit)], labels) for unit, labels in labelled_units(faces).items()}
    known = {unit: area for unit, area in areas.items() if area is not None}
    return PaperReport(evaluate(networks[EXPRESSION], answered, copies), known)
