"""What the pipeline finds in a picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from host.device import StageResult


class Face(dict[str, Any]):
    """A face as `ffp analyze --json` prints it. `face.box` is `face["box"]`, and what is unknown is None."""

    @classmethod
    def of(cls, box: Sequence[int], scores: Mapping[str, float]) -> "Face":
        emotion = max(scores, key=scores.__getitem__)
        return cls(box=list(box), emotion=emotion, scores=dict(scores), eyes=None, distance_cm=None, action_units=None)

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"a face has no {name!r}")
        return self[name]


@dataclass
class Analysis:
    """The faces, and for each stage that ran, its device and the gateware's cycles (None on the model)."""

    faces: list[Face] = field(default_factory=list)
    ran_on: dict[str, str] = field(default_factory=dict)
    cycles: dict[str, int | None] = field(default_factory=dict)

    def record(self, stage: str, result: StageResult) -> np.ndarray:
        """Count one run of a stage, and pass its values on."""
        self.ran_on[stage] = result.ran_on
        self.cycles[stage] = None if result.cycles is None else (self.cycles.get(stage) or 0) + int(result.cycles)
        return result.values
