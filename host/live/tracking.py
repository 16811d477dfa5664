"""Faces that keep an id from frame to frame, with smoothed scores."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ffp.errors import FfpError
from host.results import Face

DEFAULT_SMOOTHING = 0.3  # seconds

# A lost face is forgotten once both have passed. The frames count on a slow device, the seconds on a fast one.
_PATIENCE_SECONDS, _PATIENCE_FRAMES = 1.0, 2
_LARGEST_STEP = 1.0


@dataclass
class _Track:
    face: Face
    seconds: float
    missed: int = 0


def _step(before: Sequence[int], after: Sequence[int]) -> float:
    """The move of the centre in face sizes, plus the change of size. Overlap would lose a face at a low frame rate."""
    (x0, y0, w0, h0), (x1, y1, w1, h1) = before, after
    move = math.dist((x0 + w0 / 2, y0 + h0 / 2), (x1 + w1 / 2, y1 + h1 / 2))
    old, new = max(w0, h0), max(w1, h1)  # the other side shrinks as the head turns, or as the picture's edge cuts it
    return move / max(old, new) + abs(math.log(new / old))


def _blend(old: Mapping[str, float], new: Mapping[str, float], kept: float) -> dict[str, float]:
    return {name: kept * old[name] + (1 - kept) * score for name, score in new.items()}


class Tracker:
    """`smoothing` is a time constant, so scores settle equally fast at any frame rate. 0 leaves them as they are."""

    def __init__(self, smoothing: float = DEFAULT_SMOOTHING, min_score: float = 0) -> None:
        if not 0 <= smoothing < math.inf:
            raise FfpError(f"the smoothing must be 0 seconds or more, not {smoothing}")
        self._smoothing, self._min_score, self._ids = smoothing, min_score, itertools.count(1)
        self._tracks: list[_Track] = []

    @property
    def remembered(self) -> list[int]:
        """The ids of the last frame's faces, and of those lost too lately to be forgotten."""
        return [track.face.id for track in self._tracks]

    def follow(self, faces: Sequence[Face], seconds: float) -> list[Face]:
        """The faces of the next frame, in the same order, each with an `id` that no other face ever gets."""
        tracks = [
            track
            for track in self._tracks
            if track.missed <= _PATIENCE_FRAMES or seconds - track.seconds <= _PATIENCE_SECONDS
        ]
        matches = _match(faces, tracks)
        followed = [
            self._continued(face, tracks[matches[at]], seconds) if at in matches else Face(id=next(self._ids), **face)
            for at, face in enumerate(faces)
        ]
        found = set(matches.values())
        self._tracks = [_Track(face, seconds) for face in followed]
        self._tracks += [_Track(t.face, t.seconds, t.missed + 1) for at, t in enumerate(tracks) if at not in found]
        return followed

    def _continued(self, face: Face, track: _Track, seconds: float) -> Face:
        kept = math.exp((track.seconds - seconds) / self._smoothing) if self._smoothing else 0
        scores = _blend(track.face.scores, face.scores, kept)
        face = Face(id=track.face.id, **face)
        face["scores"] = scores
        face.decide(self._min_score)
        if face.action_units:
            face["action_units"] = _blend(track.face.action_units, face.action_units, kept)
        return face


def _match(faces: Sequence[Face], tracks: Sequence[_Track]) -> dict[int, int]:
    """From faces to tracks, the closest pair first."""
    pairs = sorted(
        (step, at, number)
        for at, face in enumerate(faces)
        for number, track in enumerate(tracks)
        if (step := _step(track.face.box, face.box)) <= _LARGEST_STEP
    )
    matches: dict[int, int] = {}
    for _, at, number in pairs:
        if at not in matches and number not in matches.values():
            matches[at] = number
    return matches
