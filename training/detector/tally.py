"""Counts what a detector finds in marked pictures, quickly enough to try hundreds of settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ffp.detector import Detection, Detector, Square
from ffp.detector.detector import check_limit
from ffp.detector.proposer import MIN_SIDE
from training.detector.photos import Mark, Photo

# Both are in missed faces. A face that is missed is found in the next frame, but a robot turns to every false box.
FALSE_BOX_COST = 2
CHECK_COST = 1 / 200

_LEAST_SIDE = 20  # a face 16 pixels wide; missing a smaller one is no fault


@dataclass(frozen=True)
class Tally:
    """The scores of a detector's true and false detections in some pictures."""

    true: np.ndarray
    false: np.ndarray
    checks: int
    faces: int
    pictures: int

    @property
    def merit(self) -> float:
        """The faces found, less the cost of the false boxes and of the checks."""
        return len(self.true) - FALSE_BOX_COST * len(self.false) - CHECK_COST * self.checks

    def __str__(self) -> str:
        found = f"{len(self.true)} of {self.faces} found"
        return f"{found}, with {len(self.false)} false boxes and {self.checks} checks in {self.pictures} pictures"


class Picture:
    """A photo with what a detector's two networks make of it, so that neither runs twice on the same input."""

    def __init__(self, photo: Photo, networks: Detector) -> None:
        self.wanted = [mark for mark in photo.marks if not mark.doubtful and mark.side >= _LEAST_SIDE]
        self.allowed = [mark for mark in photo.marks if mark not in self.wanted]
        self._limit = check_limit(*photo.grey.shape)
        self._maps = networks.proposer.run(photo.grey) if min(photo.grey.shape) >= MIN_SIDE else []
        self._best_score = max((int(cells[..., 0].max()) for cells in self._maps), default=-128)
        self._check = cache(partial(networks.check_square, photo.grey))

    def find(self, detector: Detector) -> tuple[list[Detection], int]:
        """What `detector.find` gives, and its number of checks. Only its settings may differ from the first one's."""
        if self._best_score < detector.candidate_score:
            return [], 0
        checked = []

        def check(square: Square) -> np.ndarray:
            checked.append(square)
            return self._check(square)

        return detector.faces_among(self._maps, check, self._limit, detector.threshold), len(checked)


def tally(detector: Detector, pictures: Sequence[Picture]) -> Tally:
    true, false, all_checks = [], [], 0
    for picture in pictures:
        (faces, checks), wanted = picture.find(detector), list(picture.wanted)
        all_checks += checks
        for face in sorted(faces, key=lambda face: -face.score):
            if found := next((mark for mark in wanted if _is_on(face, mark)), None):
                wanted.remove(found)
                true.append(face.score)
            elif not any(_is_on(face, mark) or _is_within(face, mark) for mark in picture.allowed):
                false.append(face.score)
    return Tally(np.array(true, int), np.array(false, int), all_checks, count_faces(pictures), len(pictures))


def count_faces(pictures: Sequence[Picture]) -> int:
    return sum(len(picture.wanted) for picture in pictures)


def _is_on(face: Detection, mark: Mark) -> bool:
    centre, side = face.centre_in_pixels, face.side_in_pixels
    return abs(centre - mark.centre) < 0.35 * mark.side and 0.55 < side / mark.side < 1.8


def _is_within(face: Detection, mark: Mark) -> bool:
    centre, side = face.centre_in_pixels, face.side_in_pixels
    return abs(centre - mark.centre) < 0.7 * mark.side and side < 2.5 * mark.side
