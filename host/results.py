"""What the pipeline finds in a picture."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ffp.skin import SkinMap
from host.devices.device import StageResult
from host.devices.model import MODEL
from host.pipelines.eyes.distance import Rangefinder, Size, zone_of
from host.pipelines.eyes.geometry import Eyes
from host.pipelines.eyes.matching import Match

T = TypeVar("T")

_MEASURES = ("eyes", "mouth", "roll_degrees", "distance_cm", "zone")


class FallbackWarning(UserWarning):
    """A stage that was asked of a board ran on the model. Its values are the same."""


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
            facing=None,
        )

    @property
    def top_score(self) -> float:
        return max(self.scores.values())

    @property
    def label(self) -> str:
        return "(unsure)" if self.emotion is None else self.emotion

    @property
    def frontal_eyes(self) -> Eyes | None:
        """The pair that gives the face's size and distance. Those of a turned head seem closer than they are."""
        if self.eyes is None:
            return None
        seen = Eyes(*(complex(*eye) for eye in self.eyes))
        return seen.over(complex(*self.mouth)) if self.get("facing") is False else seen

    def decide(self, min_score: float) -> None:
        """Name the class with the top score, or none if that score is too low."""
        self["emotion"] = max(self.scores, key=self.scores.__getitem__) if self.top_score >= min_score else None

    def place(self, eyes: Eyes | None, rangefinder: Rangefinder, size: Size, frontal: Eyes | None = None) -> None:
        """Fill in all that follows from the eyes. For a turned head, `frontal` is the pair to measure by."""
        if eyes is None:
            return
        frontal = frontal or eyes
        left, right, mouth = ([round(at.real, 2), round(at.imag, 2)] for at in (eyes.left, eyes.right, frontal.mouth))
        self.update(eyes=[left, right], mouth=mouth, roll_degrees=round(math.degrees(frontal.roll), 1))
        if (distance := rangefinder.distance_cm(frontal.spacing, size)) is not None:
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
    """The faces, and how each stage ran. A stage may run many times in one picture, as for each face.

    `ran_on` names a stage's device, or both as in "sim+model" if its runs were split. `cycles` is the sum over its
    runs in gateware, or None if it had none. `fallbacks` says why a stage that was asked of a board ran on the model.
    """

    faces: list[Face] = field(default_factory=list)
    ran_on: dict[str, str] = field(default_factory=dict)
    cycles: dict[str, int | None] = field(default_factory=dict)
    fallbacks: dict[str, str] = field(default_factory=dict)
    stages: Stages | None = None  # filled only if it is there from the start
    _devices: dict[str, set[str]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def record(self, stage: str, result: StageResult[T]) -> T:
        """Count one run of a stage, and pass its values on."""
        devices = self._devices.setdefault(stage, set())
        devices.add(result.ran_on)
        self.ran_on[stage] = "+".join(sorted(devices, key=lambda device: device == MODEL))
        self.cycles.setdefault(stage, None)
        if result.cycles is not None:
            self.cycles[stage] = (self.cycles[stage] or 0) + int(result.cycles)
        if result.fallback and result.fallback not in (reasons := self.fallbacks.get(stage, "")):
            self.fallbacks[stage] = f"{reasons}; {result.fallback}" if reasons else result.fallback
            warnings.warn(f"the {stage} stage ran on the model: {result.fallback}", FallbackWarning, stacklevel=1)
        return result.values

    def runs(self) -> dict[str, Any]:
        """How the stages ran, as fields of a JSON line."""
        fallbacks = {"fallbacks": self.fallbacks} if self.fallbacks else {}
        return {"ran_on": self.ran_on, "cycles": self.cycles, **fallbacks}
