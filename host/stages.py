"""What a pipeline saw on its way to the faces, kept only to be drawn."""

from dataclasses import dataclass, field

from ffp.skin import SkinMap
from host.eyes.matching import Match


@dataclass
class Stages:
    skin: SkinMap | None = None
    matches: list[Match] = field(default_factory=list)
