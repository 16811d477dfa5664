"""The heads of many strangers, each cut out upright and scaled by its eyes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ffp.errors import FfpError
from host.pipelines.eyes.geometry import Eyes
from training.detector.photos import Mark, Photo

MIN_FACES = 500  # fewer say too little about how faces vary
SIDE, SPAN = 96, 4  # of a head's picture, in pixels and in eye spacings. The eyes lie at its middle

_MIN_EYE_SPACING = 16  # pixels; a smaller face would be mostly blur
_MIN_FACING = 0.5  # a head that is turned further cannot be turned back by a warp
_WHOLE_BONUS = 2


def frontal_faces(photos: Iterable[Photo], min_facing: float) -> list[tuple[Photo, Mark, Eyes]]:
    marked = ((photo, mark, Eyes(*mark.eyes)) for photo in photos for mark in photo.marks if mark.eyes)
    faces = [
        (photo, mark, eyes)
        for photo, mark, eyes in marked
        if eyes.spacing >= _MIN_EYE_SPACING and mark.facing > min_facing and not mark.doubtful
    ]
    if len(faces) < MIN_FACES:
        raise FfpError(
            f"at least {MIN_FACES} frontal faces with both eyes marked are needed, and the data has {len(faces)}"
        )
    return faces


@dataclass(frozen=True, eq=False)
class Crowd:
    heads: np.ndarray  # (faces, SIDE, SIDE), mirrored where needed so that none is turned to the picture's right
    whole: np.ndarray  # whether the photo shows the hair too

    @classmethod
    def of(cls, photos: Iterable[Photo]) -> "Crowd":
        faces = []
        for photo, mark, eyes in frontal_faces(photos, _MIN_FACING):
            head = eyes.view(0, (SPAN, SPAN), (SIDE, SIDE)).cut(photo.grey)
            turned_right = ((eyes.at(0) - mark.centre) / (eyes.right - eyes.left)).real > 0
            faces.append((head[:, ::-1] if turned_right else head, not photo.is_close_up))
        return cls(*map(np.array, zip(*faces, strict=True)))

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, rows: np.ndarray) -> "Crowd":
        return Crowd(self.heads[rows], self.whole[rows])

    def draw(self, count: int, rng: np.random.Generator) -> "Crowd":
        """Different faces. Whole heads are scarce, and are needed for both ways of framing."""
        weights = 1 + _WHOLE_BONUS * self.whole
        return self[rng.choice(len(self), min(count, len(self)), replace=False, p=weights / weights.sum())]
