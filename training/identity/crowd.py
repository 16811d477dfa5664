"""How faces in general vary. It stands for strangers, whom a small gallery says nothing about."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from ffp.outputs import Kind, array_names, write_result
from host.identity.portrait import portrait
from training.identity.dct import coefficients

SHIPPED = Path(__file__).with_name("crowd.safetensors")
CROWD_KIND = Kind("a crowd's statistics", lambda path: array_names(path) >= {"mean", "axes"})

_AXES = 128


@dataclass(frozen=True, eq=False)
class Crowd:
    """The mean of the DCT coefficients, and their principal axes as rows, each as long as its deviation."""

    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, faces: np.ndarray) -> "Crowd":
        rows = np.concatenate([coefficients(np.array([portrait(face), portrait(face[:, ::-1])])) for face in faces])
        variances, axes = np.linalg.eigh(np.cov(rows.T))
        return cls(rows.mean(axis=0), (axes * np.sqrt(variances.clip(min=0))).T[-_AXES:])

    @classmethod
    def load(cls) -> "Crowd":
        return cls(**{name: array.astype(float) for name, array in safetensors.numpy.load_file(SHIPPED).items()})

    def save(self, path: Path) -> None:
        arrays = {name: array.astype(np.float16, order="C") for name, array in vars(self).items()}
        write_result(path, CROWD_KIND, safetensors.numpy.save(arrays))
