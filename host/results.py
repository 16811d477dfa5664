"""What the pipeline finds in a picture."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ffp.skin import SkinMap
from host.devices.device import StageResult
from host.pipelines.eyes.distance import Rangefinder, Size, zone_of
from host.pipelines.eyes.geometry import Eyes
from host.pipelines.eyes.matching import Match

T = TypeVar("T")

_MEASURES = ("eyes", "mouth", "roll_degrees", "distance_cm", "zone")


class Face(dict[str, Any]):
    """A face as `ffp analyze --json` prints it. `face.box` is `face["box"]`, and what is unknown is None."""

    @classmethod
    def of(
        cls, box: Sequence[int], scores: Mapping[str, float], action_units: Mapping[str, float] | None = None
    ) -> "Face":
        return cls(
            box=list(box),
            emotion=max(scores, key=scores.__getitem__),
            scores=dict(scores),
            **dict.fromkeys(_MEASURES),
            action_units=action_units and dict(action_units),
            confidence=None,
        )

    @property
    def top_score(self) -> float:
        return max(self.scores.values())

    @property
    def label(self) -> str:
        return "(unsure)" if self.emotion is None else self.emotion

    def decide(self, min_score: float) -> None:
        """Name the class with the top score, or none if that score is too low."""
        self["emotion"] = max(self.scores, key=self.scores.__getitem__) if self.top_score >= min_score else None

    def place(self, eyes: Eyes | None, rangefinder: Rangefinder, size: Size) -> None:
        """Fill in all that follows from the eyes."""
        if eyes is None:
            return
        left, right, mouth = ([round(at.real, 2), round(at.imag, 2)] for at in (eyes.left, eyes.right, eyes.mouth))
        self.update(eyes=[left, right], mouth=mouth, roll_degrees=round(math.degrees(eyes.roll), 1))
        if (distance := rangefinder.distance_cm(eyes.spacing, size)) is not None:
            self.update(distance_cm=distance, zone=zone_of(distance))

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"a face has no {name!r}")
        return self[name]


@dataclass
class Stages:
    """What a pipeline saw on its way to the faces, kept only to be drawn."""

    skin: SkinMap | None = None
    matches: list[Match] = field(default_factory=list)


@dataclass
class Analysis:
    """The faces, and for each stage that ran, its device and the gateware's cycles (None on the model)."""

    faces: list[Face] = field(default_factory=list)
    ran_on: dict[str, str] = field(default_factory=dict)
    cycles: dict[str, int | None] = field(default_factory=dict)
    stages: Stages | None = None  # filled only if it is there from the start

    def record(self, stage: str, result: StageResult[T]) -> T:
        """Count one run of a stage, and pass its values on."""
        self.ran_on[stage] = result.ran_on
        self.cycles[stage] = None if result.cycles is None else (self.cycles.get(stage) or 0) + int(result.cycles)
        return result.values
