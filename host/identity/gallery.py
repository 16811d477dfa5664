"""The people who can be named, and the match against them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ffp.errors import FfpError
from ffp.model_file import SHIPPED, load_model
from host.devices.device import Device, Frame, StageResult
from host.identity.portrait import whole
from host.identity.templates import Templates

# The names of the two networks, here and in any gallery. The first is also that of the shipped model.
IDENTITY, EDGES = "identity", "edges"
MAX_PHOTOS = 2000

_VIEWS = {IDENTITY: 48, EDGES: 96}  # edges change more with the pose, so they need more
_THRESHOLDS = {1: 0.42, 40: 0.44, MAX_PHOTOS: 0.55}  # by the number of people; past 40 it is unmeasured, so cautious
_RISE_PER_DOUBLING, _ENOUGH_PHOTOS = 0.016, 8  # of a person's photos; further ones show little that is new


def default_threshold(people: int, photos: int | np.ndarray) -> np.ndarray:
    """For a person with so many photos. Each other person or photo is one more chance for a stranger to match."""
    for_one_photo = np.interp(np.log(people), np.log(list(_THRESHOLDS)), list(_THRESHOLDS.values()))
    return for_one_photo + _RISE_PER_DOUBLING * np.log2(np.minimum(photos, _ENOUGH_PHOTOS))


@dataclass(frozen=True, kw_only=True, eq=False)
class Gallery:
    names: tuple[str, ...]  # one for each photo
    portraits: np.ndarray  # kept, so that a later release can describe them with a better network
    templates: Mapping[str, Templates]  # by network. They mistake different strangers, so their mean beats either

    @classmethod
    def of(cls, names: Sequence[str], portraits: np.ndarray) -> "Gallery":
        if len(names) > MAX_PHOTOS:
            raise FfpError(f"a gallery holds at most {MAX_PHOTOS:,} photos, not {len(names):,}")
        networks = load_model(SHIPPED / f"{IDENTITY}.ffp").networks
        templates = {name: Templates.of(networks[name], portraits, views) for name, views in _VIEWS.items()}
        return cls(names=tuple(names), portraits=portraits, templates=templates)

    def embed(self, device: Device, portrait: np.ndarray) -> list[StageResult]:
        """A run of each network."""
        frame, networks = Frame(portrait), (each.network for each in self.templates.values())
        return [device.classify(frame, network, [whole(network.input_shape)]) for network in networks]

    def similarities(self, outputs: Sequence[np.ndarray]) -> np.ndarray:
        """To each photo, from a row of outputs of each network."""
        pairs = zip(self.templates.values(), outputs, strict=True)
        return np.mean([templates.similarities(row) for templates, row in pairs], axis=0)

    def identify(self, outputs: Sequence[np.ndarray], threshold: float | None = None) -> str | None:
        """The name on the most similar photo, or None for a stranger."""
        if not self.names:
            return None
        similarities = self.similarities(outputs)
        name = self.names[similarities.argmax()]
        needed = default_threshold(len(set(self.names)), self.names.count(name)) if threshold is None else threshold
        return name if similarities.max() >= needed else None


def require_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise FfpError(f"the identity threshold must lie from 0 to 1, not {threshold}")
