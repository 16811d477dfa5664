"""Training scenes: mosaics of photos, each enlarged, tilted, mirrored and relit at random.

Small faces get small tiles, so a scene holds many more faces than a photo of its size, and each step learns more.
"""

import cmath
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ffp.errors import FfpError
from training.detector import wear
from training.detector.emblems import EMBLEM_SIDE, emblem
from training.detector.photos import Mark, Photo
from training.detector.wear import log_uniform

SCENE_SIDE = 256
_FACE_SIDES = {256: (105, 290), 128: (40, 125), 64: (15, 56)}  # by the side of the tile
_SPLIT_CHANCES = {256: 0.78, 128: 0.42, 64: 0.0}
_FACE_CHANCE = 0.7
_EMBLEM_CHANCE = 0.08  # of a tile without a face, if the faces have eyes
_COVER_CHANCE = 0.3
_ECHO_SHIFT = 3  # pixels
_SHARP_SIDE = 70  # a face of this size may be enlarged to any other; a smaller one only doubled

MAX_TILT = math.radians(52)  # that is added to a photo's own
_FOUND_TILT, _UNSEEN_TILT = math.radians(65), math.radians(95)  # a face is found up to one, and no face past the other


@dataclass(frozen=True)
class Scene:
    grey: np.ndarray
    marks: list[Mark]

    def echo(self, mirrored: bool, rng: np.random.Generator) -> "Scene":
        """Moved by a few pixels, which to a network with strides is nearly a new scene."""
        x, y = rng.integers(-_ECHO_SHIFT, _ECHO_SHIFT + 1, 2).tolist()
        padded = np.pad(self.grey, _ECHO_SHIFT, "edge")
        grey = (cv2.flip(padded, 1) if mirrored else padded)[_ECHO_SHIFT - y :, _ECHO_SHIFT - x :]
        marks = [mark.moved(1, complex(x + mirrored * SCENE_SIDE, y), mirrored) for mark in self.marks]
        return Scene(grey[:SCENE_SIDE, :SCENE_SIDE], marks)


class Scenes:
    def __init__(self, photos: Sequence[Photo]) -> None:
        faces = [(photo, mark) for photo in photos for mark in photo.marks if not mark.doubtful]
        if not faces:
            raise FfpError("the data has no box to learn from")
        self.faces = sorted(faces, key=lambda face: face[1].side)
        self.sides = np.array([mark.side for _, mark in self.faces])
        # A small data set is there for what the large ones lack, so its faces are each drawn more often.
        counts = Counter(photo.source for photo, _ in faces)
        weights = [counts[photo.source] ** -0.25 / (1 + photo.is_close_up) for photo, _ in self.faces]
        self.cumulative_weights = np.cumsum([0, *weights])
        self.surroundings = [photo for photo in photos if not photo.is_close_up] or list(photos)
        self.backdrops = [photo for photo in photos if not photo.marks]
        self.have_eyes = any(mark.eyes for _, mark in faces)

    def draw(self, rng: np.random.Generator) -> Scene:
        scene = Scene(np.empty((SCENE_SIDE, SCENE_SIDE), np.uint8), [])
        for x, y, side in _tiles(0, 0, SCENE_SIDE, rng):
            scene.grey[y : y + side, x : x + side], marks = self._tile(side, rng)
            scene.marks.extend(mark.moved(1, complex(x, y), mirrored=False) for mark in marks)
        return scene

    def _tile(self, tile_side: int, rng: np.random.Generator) -> tuple[np.ndarray, list[Mark]]:
        side = log_uniform(rng, *_FACE_SIDES[tile_side])
        slack = max(tile_side - side, 0) / 2 + side * 0.12  # some faces are cut by the edge
        centre = complex(*(tile_side / 2 + rng.uniform(-slack, slack, 2)))
        if rng.random() < _FACE_CHANCE:
            photo, mark = self._face(side, rng)
            focus, scale = mark.centre, side / mark.side
        elif self.have_eyes and rng.random() < _EMBLEM_CHANCE:
            photo = Photo("an emblem", emblem(rng), ())
            focus, scale = complex(*photo.grey.shape) / 2, side / EMBLEM_SIDE
        else:
            photo, focus, scale = self._elsewhere(side, rng)
        turn, mirrored = cmath.rect(scale, _tilt(rng)), rng.random() < 0.5
        shift = centre - (-focus.conjugate() if mirrored else focus) * turn

        backdrop = self._backdrop(tile_side, rng)
        tile = photo.drawn(turn, shift, mirrored, backdrop.copy(), smear=rng.random() < 0.25)
        if rng.random() < _COVER_CHANCE:
            wear.cover(tile, centre, turn * side / scale, backdrop, rng)
        if rng.random() < 0.1:  # a reflection, which also gives an enlarged face some fine detail
            share = rng.uniform(0.05, 0.25)
            tile = cv2.addWeighted(tile, 1 - share, backdrop, share, 0)
        tile = wear.soften(tile, side, rng)
        wear.relight(tile, centre, side, rng)
        marks = (_as_seen(mark.moved(turn, shift, mirrored), tile_side) for mark in photo.marks)
        return tile, [mark for mark in marks if mark]

    def _face(self, side: float, rng: np.random.Generator) -> tuple[Photo, Mark]:
        first = min(int(self.sides.searchsorted(min(side / 2, _SHARP_SIDE))), len(self.sides) * 3 // 4)
        chosen = rng.uniform(self.cumulative_weights[first], self.cumulative_weights[-1])
        return self.faces[int(self.cumulative_weights.searchsorted(chosen, "right")) - 1]

    def _elsewhere(self, side: float, rng: np.random.Generator) -> tuple[Photo, complex, float]:
        """Any place in any scene, enlarged as a face there might be. Some are cut out as a close-up is."""
        photo = self.surroundings[rng.integers(len(self.surroundings))]
        (height, width), own_side = photo.grey.shape, log_uniform(rng, min(side / 2.5, _SHARP_SIDE), 110)
        x, y = rng.uniform(0.1, 0.9, 2) * (width, height)
        if rng.random() < 0.5:  # at about its own size, which keeps the clutter that false faces are made of
            return photo, complex(x + width / 2, y + height / 2) / 2, log_uniform(rng, 0.6, 1.5)
        if not photo.marks and rng.random() < 0.3:
            left, top, span = int(max(x - own_side / 2, 0)), int(max(y - own_side / 2, 0)), int(own_side) + 1
            photo, x, y = Photo(photo.name, photo.grey[top : top + span, left : left + span], ()), x - left, y - top
        return photo, complex(x, y), side / own_side

    def _backdrop(self, side: int, rng: np.random.Generator) -> np.ndarray:
        plain = np.full((side, side), rng.integers(256), np.uint8)
        if not self.backdrops or rng.random() < 0.35:
            return plain
        photo = self.backdrops[rng.integers(len(self.backdrops))]
        scale = max(side / min(photo.grey.shape), log_uniform(rng, 0.6, 1.5))
        shift = complex(*(rng.random(2) * (side - scale * np.array(photo.grey.shape[::-1]))))
        return photo.drawn(scale, shift, False, plain, smear=True)


def _tiles(x: int, y: int, side: int, rng: np.random.Generator) -> Iterator[tuple[int, int, int]]:
    if rng.random() < _SPLIT_CHANCES[side]:
        half = side // 2
        for across, down in np.ndindex(2, 2):
            yield from _tiles(x + across * half, y + down * half, half, rng)
    else:
        yield x, y, side


def _tilt(rng: np.random.Generator) -> float:
    kind = rng.random()
    if kind < 0.03:
        return math.pi * rng.uniform(0.6, 1.4)
    return rng.uniform(-MAX_TILT, MAX_TILT) if kind < 0.5 else rng.normal(0, 0.08)


def _as_seen(mark: Mark, tile_side: int) -> Mark | None:
    """A face that is mostly outside the tile, or lies on its side, is doubtful. One upside down is no face."""
    visible = 1.0
    for middle, share in zip((mark.centre.real, mark.centre.imag), mark.shape, strict=True):
        half = max(mark.side * share / 2, 0.5)
        visible *= max(min(middle + half, tile_side) - max(middle - half, 0), 0) / min(2 * half, SCENE_SIDE)
    tilt = abs(cmath.phase(mark.axis))
    if visible < 0.15 or tilt > _UNSEEN_TILT:
        return None
    return replace(mark, doubtful=True) if visible < 0.62 or tilt > _FOUND_TILT else mark
