"""The people who can be named, and the match against them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ffp.errors import FfpError
from ffp.model_file import SHIPPED, load_model
from ffp.network import Network
from host.devices.device import Device, Frame, StageResult
from host.identity.portrait import network_inputs, whole
from host.identity.views import VIEWS, views

IDENTITY = "identity"  # the shipped model, and the network in it and in any gallery
MAX_PHOTOS = 2000

_BEST_VIEWS = 3  # a stranger may resemble one view by chance, but seldom several
_LOWEST_THRESHOLD, _FEW_PHOTOS, _RISE_PER_DOUBLING = 0.555, 4, 0.015


def default_threshold(photos: int) -> float:
    """Each photo is one more chance for a stranger to match, so a larger gallery asks for a closer match."""
    return _LOWEST_THRESHOLD + _RISE_PER_DOUBLING * math.log2(max(photos / _FEW_PHOTOS, 1))


@dataclass(frozen=True, kw_only=True, eq=False)
class Gallery:
    names: tuple[str, ...]  # one for each photo
    portraits: np.ndarray  # kept, so that a later release can describe them with a better network
    network: Network
    templates: np.ndarray  # the network's outputs, as (photos, views of each, outputs)

    @classmethod
    def of(cls, names: Sequence[str], portraits: np.ndarray) -> "Gallery":
        if len(names) > MAX_PHOTOS:
            raise FfpError(f"a gallery holds at most {MAX_PHOTOS:,} photos, not {len(names):,}")
        network = load_model(SHIPPED / f"{IDENTITY}.ffp").networks[IDENTITY]
        templates = np.empty((len(names), VIEWS, math.prod(network.shapes[-1])), np.int8)
        for row, portrait in zip(templates, portraits, strict=True):
            row[:] = network.run(network_inputs(views(portrait), network.input_shape))
        return cls(names=tuple(names), portraits=portraits, network=network, templates=templates)

    def embed(self, device: Device, portrait: np.ndarray) -> StageResult:
        return device.classify(Frame(portrait), self.network, [whole(self.network.input_shape)])

    def similarities(self, outputs: np.ndarray) -> np.ndarray:
        """For each photo, the mean cosine between one row of outputs and the photo's closest views."""
        templates, lengths = self._table
        probe = outputs.astype(np.float32)
        cosines = templates @ probe / (lengths * max(math.sqrt(probe @ probe), 1))
        return np.sort(cosines.reshape(self.templates.shape[:2]))[:, -_BEST_VIEWS:].mean(axis=1)

    def identify(self, outputs: np.ndarray, threshold: float | None = None) -> str | None:
        """The name on the most similar photo, or None for a stranger."""
        if not self.names:
            return None
        similarities = self.similarities(outputs)
        needed = default_threshold(len(self.names)) if threshold is None else threshold
        return self.names[similarities.argmax()] if similarities.max() >= needed else None

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        # Sums of up to 1,024 products of bytes stay within 2^24, so in float32 they are exact, on any machine.
        templates = self.templates.reshape(-1, self.templates.shape[2]).astype(np.float32)
        return templates, np.sqrt(np.maximum(np.vecdot(templates, templates), 1), dtype=float)


def require_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise FfpError(f"the identity threshold must lie from 0 to 1, not {threshold}")
