"""The people who can be named, and the match against them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ffp.errors import FfpError
from ffp.network import Network
from host.devices.device import Device, Frame, StageResult
from host.identity.portrait import whole

DEFAULT_THRESHOLD = 0.72
MAX_PHOTOS = 2000


@dataclass(frozen=True, kw_only=True, eq=False)
class Gallery:
    names: tuple[str, ...]  # one for each photo
    portraits: np.ndarray  # kept, since the network is fitted again whenever the people change
    network: Network
    templates: np.ndarray  # the network's outputs, as (photos, views of each, outputs)

    def embed(self, device: Device, portrait: np.ndarray) -> StageResult:
        return device.classify(Frame(portrait), self.network, [whole(self.network.input_shape)])

    def nearest(self, outputs: np.ndarray) -> tuple[str | None, float]:
        """Whose template is at the least angle to one row of outputs, and the cosine of that angle."""
        if not self.names:
            return None, 0.0
        templates, lengths = self._table
        probe = outputs.astype(np.float32)
        cosines = templates @ probe / (lengths * max(np.sqrt(float(probe @ probe)), 1))
        best = int(cosines.argmax())
        return self.names[best // self.templates.shape[1]], min(float(cosines[best]), 1.0)

    def identify(self, outputs: np.ndarray, threshold: float = DEFAULT_THRESHOLD) -> str | None:
        name, similarity = self.nearest(outputs)
        return name if similarity >= threshold else None

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        # Sums of 96 products of bytes stay under 2^24, so in float32 they are the exact integers, on any machine.
        templates = self.templates.reshape(-1, self.templates.shape[2]).astype(np.float32)
        return templates, np.sqrt(np.maximum(np.vecdot(templates, templates), 1), dtype=float)


def require_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise FfpError(f"the identity threshold must lie from 0 to 1, not {threshold}")
