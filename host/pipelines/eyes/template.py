"""A left and a right eye template, matched by least squares on Gabor responses."""

import functools
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import numpy as np

from ffp import gabor
from ffp.errors import FfpError
from ffp.gabor import GaborBank
from ffp.kernels import kernel
from ffp.layers import Weighted
from ffp.model_file import Model, load_model
from ffp.network import Head, Network
from ffp.outputs import model_kind

SHIPPED_TEMPLATE = "eyes"
SPACING = 16  # the template fits eyes that are this many pixels apart
SIDE = 13
MARGIN = gabor.RADIUS + SIDE // 2  # from a picture's edge to the first pixel that can be matched
CHANNELS = 2 * len(gabor.ORIENTATIONS)

_NETWORK = "template"
TEMPLATE_KIND = model_kind("an eye template", _NETWORK)
_ROOTS = np.rint(16 * np.sqrt(np.arange(129))).astype(np.int16)
_FEATURES = np.stack([_ROOTS[(sign * np.arange(256).astype(np.int8).astype(int)).clip(0)] for sign in (1, -1)], axis=1)
NOISE_ENERGY = 256 * SIDE * SIDE  # added to each window's, so that a flat one matches nothing


def features(responses: np.ndarray) -> np.ndarray:
    """The square roots of each response's positive and negative part, so that a glint cannot outweigh the shape."""
    return _FEATURES.take(responses.view(np.uint8), axis=0).reshape(*responses.shape[:-1], CHANNELS)


@dataclass(frozen=True, kw_only=True, eq=False)
class EyeTemplate:
    bank: GaborBank
    patterns: np.ndarray  # (2, SIDE, SIDE, CHANNELS) signed bytes: the left eye, then the right
    even_error: float  # the squared error at which a window is as likely an eye as not
    steepness: float  # the log odds that a unit of error costs

    def errors(self, responses: np.ndarray) -> np.ndarray:
        """(2, rows, columns): the squared error between each pattern and each window, both scaled to length 1."""
        values = features(responses)
        rows, columns = (side - SIDE + 1 for side in values.shape[:2])
        products = np.empty((2, rows, columns), np.int32)
        _correlate(values.reshape(len(values), -1), self.patterns.reshape(2, SIDE, -1).astype(np.int16), products)
        sums = cv2.integral(np.einsum("yxc,yxc->yx", values, values, dtype=np.int32).astype(float))
        energy = sums[SIDE:, SIDE:] - sums[:-SIDE, SIDE:] - sums[SIDE:, :-SIDE] + sums[:-SIDE, :-SIDE]
        return 2 - 2 * products / (self._lengths * np.sqrt(energy + NOISE_ENERGY))

    def log_odds(self, responses: np.ndarray) -> np.ndarray:
        """Of an eye at each window's centre: the errors, on a scale on which they can be added to other evidence."""
        return (self.even_error - self.errors(responses)) * self.steepness

    @functools.cached_property
    def _lengths(self) -> np.ndarray:
        return np.linalg.norm(self.patterns.reshape(2, -1).astype(float), axis=1)[:, None, None]

    def as_model(self, **origin: object) -> Model:
        """The patterns are kept as the two neurons of a one-layer network. `origin` goes into its notes."""
        layer = Weighted(weights=self.patterns, bias=np.zeros(2, int), shift=np.zeros(2, int))
        head = Head(name="match", labels=("left", "right"), kind="linear")
        network = Network(input_shape=(SIDE, SIDE, CHANNELS), layers=(layer,), heads=(head,))
        notes = {"bank": asdict(self.bank), "even_error": self.even_error, "steepness": self.steepness}
        return Model({_NETWORK: network}, notes | origin)


def load_template(name_or_path: str | Path = SHIPPED_TEMPLATE) -> EyeTemplate:
    model = load_model(name_or_path)
    try:
        patterns = model.networks[_NETWORK].weighted_layers[0].weights.reshape(2, SIDE, SIDE, CHANNELS)
        even_error, steepness = float(model.notes["even_error"]), float(model.notes["steepness"])
        bank = GaborBank(**model.notes["bank"])
    except (KeyError, TypeError, ValueError):
        raise FfpError(f"{name_or_path}: not an eye template; `python -m training.paper eyes` makes one") from None
    return EyeTemplate(bank=bank, patterns=patterns, even_error=even_error, steepness=steepness)


@kernel
def _correlate(rows: np.ndarray, patterns: np.ndarray, products: np.ndarray) -> None:
    for y, x in np.ndindex(products.shape[1:]):
        left = right = np.int32(0)
        for dy in range(SIDE):
            window, first, second = rows[y + dy, x * CHANNELS :], patterns[0, dy], patterns[1, dy]
            for i in range(len(first)):
                # Stating 32 bits keeps numba from multiplying in 64, at half the speed.
                left = np.int32(left + np.int32(window[i]) * np.int32(first[i]))
                right = np.int32(right + np.int32(window[i]) * np.int32(second[i]))
        products[0, y, x], products[1, y, x] = left, right
