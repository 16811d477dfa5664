"""What one network says of the enrolled photos, and how like them a face is."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ffp.network import Network
from host.identity.portrait import network_inputs
from host.identity.views import views

_BLEND = 0.1  # a view whose cosine is lower by this much has 1/e of the weight
_TOLERANCE = 0.3  # how much less the directions count in which a photo's own views differ


@dataclass(frozen=True, eq=False)
class Templates:
    network: Network
    outputs: np.ndarray  # as (photos, views of each, outputs)

    @classmethod
    def of(cls, network: Network, portraits: np.ndarray, view_count: int) -> "Templates":
        outputs = np.empty((len(portraits), view_count, math.prod(network.shapes[-1])), np.int8)
        for row, portrait in zip(outputs, portraits, strict=True):
            row[:] = network.run(network_inputs(views(portrait, view_count), network.input_shape))
        return cls(network, outputs)

    def similarities(self, outputs: np.ndarray) -> np.ndarray:
        """For each photo, a cosine between one row of outputs and a blend of the photo's closest views.

        It is a Mahalanobis cosine, with the metric (1 + s C)^-1, where C is the covariance of that photo's views.
        """
        units, gram, correction = self._tables
        probe = outputs.astype(np.float32)
        face = units @ (probe / max(math.sqrt(probe @ probe), 1))  # like `blend`, as its products with each view
        weights = np.exp(face / _BLEND)
        blend = np.vecdot(gram, weights[:, None])
        face_correction, blend_correction = (np.vecdot(correction, one[:, None]) for one in (face, blend))
        product = np.vecdot(face, weights - blend_correction)
        squares = (1 - np.vecdot(face, face_correction)) * np.vecdot(blend, weights - blend_correction)
        return product / np.sqrt(np.maximum(squares, 1e-9))

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each photo: its views at unit length U, their products, and the K that makes its metric 1 - U' K U.

        That is Woodbury's identity, by which a match needs only a face's products with the views.
        """
        _, count, size = self.outputs.shape
        units = self.outputs.astype(np.float32)
        units /= np.sqrt(np.maximum(np.vecdot(units, units), 1))[..., None]
        gram, one = units @ units.mT, np.eye(count, dtype=np.float32)
        spread = (one - 1 / count) * (_TOLERANCE * size / (count - 1))  # s C is U' spread U
        correction = np.empty_like(gram)
        for row, products in zip(correction, gram, strict=True):
            row[:] = np.linalg.solve(one + spread @ products, spread)
        return units, gram, correction
