"""From skin regions to pairs of eyes that may be faces."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ffp.skin import Region, SkinMap
from host.pipelines.eyes.distance import Rangefinder, Size
from host.pipelines.eyes.geometry import Eyes, View
from host.pipelines.eyes.locator import FIRST_MATCH, EyeLocator
from host.pipelines.eyes.template import MARGIN, SPACING

MIN_SPACING = 12  # pixels

_SCALE_STEP = 1.25
_NARROWEST_FACE, _WIDEST_REGION, _LONGEST_REGION = 1.5, 10, 60  # in eye spacings
_ZOOM_DEVIATION = 0.1
_PIXELS_A_PEAK = 250  # of a view; a face covers about 1,500
_MIN_FIRST_ODDS = -3.0
_CHEEKS = np.array([-0.5 + 0.6j, 0.5j, 0.5 + 0.6j])  # with the nose; most must be skin
_RIVALS = 3  # the pairs in one place that the pyramids get to choose from
_CENTRE_BONUS = 0.5  # log odds closer than this are a tie, which the pair nearer the picture's centre wins


@dataclass(frozen=True)
class Candidate:
    eyes: Eyes
    log_odds: float


def find_candidates(
    skin: SkinMap, locator: EyeLocator, rangefinder: Rangefinder, min_spacing: float
) -> list[Candidate]:
    size = skin.shape[::-1]
    pairs = []
    for region in skin.regions:
        for spacing in _spacings(region, max(min_spacing, MIN_SPACING)):
            if rangefinder.wants(spacing, size, slack=_SCALE_STEP):
                pairs += _pairs(_view(region, spacing), skin, locator)
    candidates = []
    for pair in best_of_each_face(pairs, size, _RIVALS):
        eyes, log_odds = locator.near(pair.eyes, FIRST_MATCH)
        if eyes and eyes.spacing >= min_spacing and rangefinder.wants_face(eyes, size):
            candidates.append(Candidate(eyes, log_odds))
    return candidates


def best_of_each_face(candidates: list[Candidate], size: Size, count: int = 1) -> list[Candidate]:
    """Drops each candidate that overlaps `count` better ones."""
    centre = complex(*size) / 2

    def merit(candidate: Candidate) -> float:
        return candidate.log_odds - _CENTRE_BONUS * abs(candidate.eyes.at(0) - centre) / abs(centre)

    kept: list[Candidate] = []
    noses, spacings = np.empty(len(candidates), complex), np.empty(len(candidates))
    for candidate in sorted(candidates, key=merit, reverse=True):
        nose, spacing, number = candidate.eyes.at(0.5j), candidate.eyes.spacing, len(kept)
        reach = np.maximum(spacings[:number], spacing) + np.minimum(spacings[:number], spacing) / 2
        if np.count_nonzero(abs(noses[:number] - nose) < reach) < count:
            noses[number], spacings[number] = nose, spacing
            kept.append(candidate)
    return kept


def _spacings(region: Region, smallest: float) -> Iterator[float]:
    """A region may be a face alone, or a face with its hair, arms or a wall of the same colour."""
    shorter, longer = sorted(region[2:])
    spacing = shorter / _NARROWEST_FACE
    while spacing >= max(smallest, shorter / _WIDEST_REGION, longer / _LONGEST_REGION):
        yield spacing
        spacing /= _SCALE_STEP


def _view(region: Region, spacing: float) -> View:
    """The region at the size where such eyes fit the template, with enough around it to match at its very edge."""
    x, y, width, height = region
    step = spacing / SPACING
    columns, rows = (math.ceil(side / step) + 2 * MARGIN for side in (width, height))
    return View((x - MARGIN * step, y - MARGIN * step, columns * step, rows * step), columns, rows)


def _pairs(view: View, skin: SkinMap, locator: EyeLocator) -> list[Candidate]:
    left, right, odds = locator.match(view).pairs(view.width * view.height // _PIXELS_A_PEAK, _ZOOM_DEVIATION)
    pairs = (
        Candidate(Eyes(complex(left[i]), complex(right[i])), odds[i]) for i in np.flatnonzero(odds > _MIN_FIRST_ODDS)
    )
    return [pair for pair in pairs if _on_skin(pair.eyes, skin.mask)]


def _on_skin(eyes: Eyes, mask: np.ndarray) -> bool:
    points = [eyes.at(place) for place in _CHEEKS]
    inside = [point for point in points if 0 <= point.real < mask.shape[1] and 0 <= point.imag < mask.shape[0]]
    return sum(mask[int(point.imag), int(point.real)] for point in inside) > len(points) / 2
