"""From one photo of a head, others that might have been taken: turned, with another expression, light and backdrop.

A place on a head is x + iy in eye spacings, from the middle of the eyes.
"""

import cv2
import numpy as np

from host.pipelines.eyes.geometry import BOX_SPACINGS, MOUTH_DEPTH, Eyes
from training.identity import crowd
from training.identity.crowd import Crowd

SIDE = 48

# Standard deviations. Angles are in radians, and lengths in eye spacings.
_SHIFT, _ZOOM, _STRETCH, _ROLL, _YAW, _PITCH = 0.07, 0.05, 0.025, 0.07, 0.27, 0.14
_SMILE, _JAW, _BROWS = 0.06, 0.04, 0.03
_SIDE_LIGHT, _BLOTCHES = 0.25, 0.12  # of the logarithm of the brightness

_OTHER_MOUTH, _BACKDROP, _LOOSE = 0.5, 0.8, 0.7  # chances
_SHARPNESS, _NOISE = (-1, 1.5), (0, 6)  # ranges: an unsharp mask's amount, and grey levels
_GREY = 80  # a face's mean level, which leaves room for a brighter backdrop

# A detector frames a face by its eyes. People who crop by hand frame the whole head, and less steadily.
_TIGHT_MIDDLE = Eyes(-0.5, 0.5).box[1] + BOX_SPACINGS / 2
_LOOSE_MIDDLE, _LOOSE_WIDTH, _LOOSE_HEIGHT, _LOOSE_UNSTEADINESS = 0.1, 2.75, 3.4, 1.4

_EYE_DEPTH = 0.95
_CROWD_YAW = 0.1  # how far the crowd's heads are turned to the left on average


def _grid(side: int) -> np.ndarray:
    """Each pixel's place, from the middle of a square of side 1."""
    down, across = (np.indices((side, side), np.float32) + 0.5) / side - 0.5
    return across + 1j * down


_PIXELS, _PLACES = _grid(SIDE), _grid(crowd.SIDE) * crowd.SPAN


def _bump(middle: complex, width: float, height: float) -> np.ndarray:
    offset = _PLACES - middle
    return np.exp(-((offset.real / width) ** 2) - (offset.imag / height) ** 2)


def _typical_head() -> np.ndarray:
    """At each place, how far a dome with a nose stands out, and the slopes of that across and down."""
    dome = 1.2 * np.sqrt((1 - (_PLACES.real / 1.2) ** 2 - ((_PLACES.imag - 0.1) / 1.9) ** 2).clip(min=0))
    sockets = _bump(-0.5, 0.3, 0.2) + _bump(0.5, 0.3, 0.2)
    depth = cv2.GaussianBlur(dome, (0, 0), 3) + 0.35 * _bump(0.55j, 0.22, 0.35) - 0.1 * sockets
    down, across = np.tanh(np.gradient(depth, crowd.SPAN / crowd.SIDE))
    return np.dstack([depth, across, down])


def _expressions() -> np.ndarray:
    """At each place, how much it moves with the corners of the mouth, the jaw and the brows, and the mouth's share."""
    corners = _bump(-0.45 + 1j, 0.35, 0.35) + _bump(0.45 + 1j, 0.35, 0.35)
    mouth = (2.5 * _bump(1j * MOUTH_DEPTH, 0.55, 0.27) - 0.4).clip(0, 1)
    return np.dstack([corners, _bump(1.6j, 0.8, 0.45), _bump(-0.35j, 0.9, 0.2), mouth])


_HEAD, _EXPRESSIONS = _typical_head(), _expressions()
_BROAD_BLUR = cv2.GaussianBlur(np.eye(SIDE, dtype=np.float32), (1, 0), 0, sigmaY=5)  # as a matrix


def retakes(faces: Crowd, count: int, rng: np.random.Generator, group: int = 1) -> np.ndarray:
    """As (count, faces, SIDE, SIDE), equalised. All of one face are framed alike, as a gallery and its photos are.

    Each run of `group` faces is taken in one pose and one studio, so that neither can tell them apart.
    """
    heads = faces.heads.reshape(-1, group, crowd.SIDE, crowd.SIDE)
    loose = faces.whole.reshape(-1, group).all(axis=1) & (rng.random(len(heads)) < _LOOSE)
    return np.array([_Studio(loose, rng).take(heads) for _ in range(count)])


class _Studio:
    """Random conditions for each group. Pictures are (groups, faces, SIDE, SIDE), with one face for what they share."""

    def __init__(self, loose: np.ndarray, rng: np.random.Generator) -> None:
        self.loose, self.rng = loose.reshape(-1, 1, 1, 1), rng

    def take(self, heads: np.ndarray) -> np.ndarray:
        places = self._turned(self._framed())
        pixels = self._before_backdrop(self._relit(self._with_expression(heads, places), places), places)
        blurred = cv2.GaussianBlur(pixels.reshape(-1, SIDE), (5, 5), 0.9).reshape(pixels.shape)
        pixels += self._uniform(*_SHARPNESS) * (pixels - blurred)
        pixels += self._uniform(*_NOISE) * (self.rng.random(pixels.shape, np.float32) - 0.5)
        return np.array([cv2.equalizeHist(one) for one in pixels.clip(0, 255).astype(np.uint8).reshape(-1, SIDE, SIDE)])

    def _normal(self, deviation: float) -> np.ndarray:
        return deviation * self.rng.standard_normal(self.loose.shape, np.float32)

    def _uniform(self, low: float, high: float) -> np.ndarray:
        return low + (high - low) * self.rng.random(self.loose.shape, np.float32)

    def _by_framing(self, tight: float, loose: float | np.ndarray) -> np.ndarray:
        return np.where(self.loose, loose, tight).astype(np.float32)

    def _framed(self) -> np.ndarray:
        """The place that each pixel shows. Half of the pictures are mirrored."""
        width = self._by_framing(BOX_SPACINGS, _LOOSE_WIDTH) * np.exp(self._normal(_STRETCH)) * np.sign(self._normal(1))
        places = _PIXELS.real * width + 1j * (_PIXELS.imag * self._by_framing(BOX_SPACINGS, _LOOSE_HEIGHT))
        unsteadiness = self._by_framing(1, _LOOSE_UNSTEADINESS)
        places *= np.exp(unsteadiness * (self._normal(_ZOOM) + 1j * self._normal(_ROLL)))
        places += unsteadiness * (self._normal(_SHIFT) + 1j * self._normal(_SHIFT))
        return places + self._by_framing(0, _CROWD_YAW) + 1j * self._by_framing(_TIGHT_MIDDLE, _LOOSE_MIDDLE)

    def _turned(self, places: np.ndarray) -> np.ndarray:
        """A turn moves each place by its depth, against that of the eyes or whatever else the frame follows."""
        turn = _CROWD_YAW + self._normal(_YAW) + 1j * self._normal(_PITCH)
        seen = places + turn * self._by_framing(_EYE_DEPTH, self._uniform(0.2, 0.8))
        for _ in range(2):  # which place turns into view depends on that place's own depth
            places = seen - turn * _look_up(_HEAD, places)[0]
        return places

    def _with_expression(self, heads: np.ndarray, places: np.ndarray) -> np.ndarray:
        """A warp cannot open or shut a mouth, so it is often swapped for another face's."""
        corners, jaw, brows, mouth = _look_up(_EXPRESSIONS, places)
        smile = self._normal(_SMILE) * corners
        down = smile + self._normal(_JAW) * jaw + self._normal(_BROWS) * brows
        places = places + 1j * down - 2 * smile * places.real
        own, other = _sampled(heads, places), _sampled(np.roll(heads, 1, axis=0), places)
        level, other_level = (np.sum(mouth * one, axis=(2, 3), keepdims=True) + 1 for one in (own, other))
        return own + mouth * (self._uniform(0, 1) < _OTHER_MOUTH) * (other * (level / other_level) - own)

    def _relit(self, pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The photo's own light would give it away, so that is evened out before another is put in."""
        shading = np.log(_BROAD_BLUR @ pixels @ _BROAD_BLUR.T + 8)
        evening = self._uniform(0.2, 0.7) * (shading[..., ::-1] - shading) - self._uniform(0, 0.5) * shading
        _, across, down = _look_up(_HEAD, places)
        blotches = cv2.resize(self.rng.standard_normal((4 * len(places), 4), np.float32), (SIDE, SIDE * len(places)))
        light = self._normal(_SIDE_LIGHT) * across + self._normal(_SIDE_LIGHT) * down
        pixels = pixels * np.exp(evening + (light + _BLOTCHES * blotches.reshape(places.shape)))
        return pixels * (_GREY / (pixels.mean(axis=(2, 3), keepdims=True) + 1))

    def _before_backdrop(self, pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
        """An oval head and a neck, on one grey. Without these, any two people in one studio look alike."""
        beside = places.real - _CROWD_YAW
        oval = np.hypot(beside / self._uniform(1.0, 1.35), (places.imag + 0.1) / self._uniform(1.7, 2.0))
        neck = ((0.7 - np.abs(beside)) * 10).clip(0, 1) * (places.imag > 0)
        outside = ((oval - 1) * 15).clip(0, 1) * (1 - neck) * (self._uniform(0, 1) < _BACKDROP)
        return pixels + outside * (self._uniform(-60, 300).clip(10, 255) - pixels)


def _coordinates(places: np.ndarray) -> list[np.ndarray]:
    """For OpenCV, the x and y in a head's picture, with a row for each group."""
    scale, middle = crowd.SIDE / crowd.SPAN, (crowd.SIDE - 1) / 2
    rows = places.reshape(len(places), -1)
    return [(axis * scale + middle).clip(0, crowd.SIDE - 1) for axis in (rows.real, rows.imag)]


def _look_up(maps: np.ndarray, places: np.ndarray) -> np.ndarray:
    x, y = _coordinates(places)
    return np.moveaxis(cv2.remap(maps, x, y, cv2.INTER_NEAREST).reshape(*places.shape, -1), -1, 0)


def _sampled(heads: np.ndarray, places: np.ndarray) -> np.ndarray:
    rows = zip(heads, *_coordinates(places), strict=True)
    samples = [[cv2.remap(head, x[None], y[None], cv2.INTER_LINEAR) for head in group] for group, x, y in rows]
    return np.array(samples, np.float32).reshape(*heads.shape[:2], SIDE, SIDE)
