"""The eyes of a face whose place is roughly known."""

import math
from dataclasses import dataclass

import numpy as np

from ffp.crop import Box
from host.devices.device import Device, Frame
from host.pipelines.eyes.geometry import Eyes, View
from host.pipelines.eyes.matching import Match
from host.pipelines.eyes.template import MARGIN, SPACING, EyeTemplate
from host.results import Analysis

_PEAKS = 6
_MIN_LOG_ODDS = -6.0


@dataclass(frozen=True)
class Trust:
    """How far a guess of the eyes may be off, and what it counts for beside the template."""

    reach: int  # of the search about each eye, in the view's pixels
    deviation: float  # of each eye's place, in eye spacings
    zoom_deviation: float  # of the logarithm of the spacing
    weight: float  # of the guess in the answer


BOX = Trust(reach=8, deviation=0.3, zoom_deviation=0.25, weight=0.0)
FIRST_MATCH = Trust(reach=4, deviation=0.1, zoom_deviation=0.2, weight=0.4)
NETWORK = Trust(reach=4, deviation=0.06, zoom_deviation=0.2, weight=0.5)


@dataclass(frozen=True, eq=False)
class EyeLocator:
    """Finds eyes in one frame."""

    template: EyeTemplate
    frame: Frame
    device: Device
    analysis: Analysis

    def in_box(self, box: Box, hint: Eyes | None = None, roll: float = 0.0) -> Eyes | None:
        """The eyes in a box that is tilted by `roll`, near a network's `hint` if any. None if nothing is like eyes."""
        typical = Eyes.typical_of(box, roll)
        if hint and hint.spacing > typical.spacing / 3 and abs(hint.roll - roll) < math.pi / 3:
            return self.near(hint, NETWORK)[0]
        # The template alone looks twice: in the box, and then with the face upright and at the template's size.
        first, _ = self.near(typical, BOX)
        eyes, log_odds = self.near(first, FIRST_MATCH) if first else (None, -math.inf)
        return eyes if log_odds >= _MIN_LOG_ODDS else None

    def near(self, guess: Eyes, trust: Trust) -> tuple[Eyes | None, float]:
        """The likeliest pair, if there is any, and the template's log odds for it."""
        border = 2 * (trust.reach + MARGIN)
        size = (SPACING + border, border)
        view = guess.view(0, (size[0] / SPACING, size[1] / SPACING), size)
        left, right, odds = self.match(view).pairs(_PEAKS, trust.zoom_deviation)
        if not len(odds):
            return None, -math.inf
        misses = np.array([guess.left - left, guess.right - right])
        best = np.argmax(odds - (abs(misses) ** 2).sum(axis=0) / (2 * (trust.deviation * guess.spacing) ** 2))
        return Eyes(*([left[best], right[best]] + misses[:, best] * trust.weight).tolist()), float(odds[best])

    def match(self, view: View) -> Match:
        responses = self.analysis.record("gabor", self.device.gabor(self.frame, view.crop, self.template.bank))
        match = Match(view, responses, self.template.log_odds(responses))
        if self.analysis.stages:
            self.analysis.stages.matches.append(match)
        return match
