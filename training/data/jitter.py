"""Random changes to crops that stand for what the detector, the lens and the light do."""

from dataclasses import dataclass

import numpy as np

from ffp.heads import EYE_GAIN, EYES
from ffp.kernels import kernel
from host.pipelines.eyes.geometry import NOMINAL_EYES
from training.dataset import Dataset, head_columns


@dataclass(frozen=True, kw_only=True)
class Jitter:
    """Each field but the last three is a standard deviation."""

    shift: float = 0.0  # in crop widths
    zoom: float = 0.0  # of the logarithm of the scale
    stretch: float = 0.0  # of the logarithm of the aspect ratio
    roll: float = 0.0  # in radians
    gamma: float = 0.0  # of the logarithm of the tone curve's exponent
    side_light: float = 0.0  # the change of brightness from one edge to the other
    sharpness: tuple[float, float] = (0.0, 0.0)  # the range of an unsharp mask's amount; -1 is a plain blur
    cover: float = 0.0  # the chance that a grey patch hides a part
    mirror: bool = False

    def apply(self, batch: Dataset, rng: np.random.Generator, strength: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """The changed crops and the targets that go with them."""
        count = len(batch)

        def normal(deviation: float, *shape: int) -> np.ndarray:
            return rng.normal(0, deviation * strength, (count, *shape))

        mirrored = (rng.random(count) < 0.5) & self.mirror
        scale = np.exp(normal(self.zoom, 1) + normal(self.stretch, 1) * [0.5, -0.5])
        scale[mirrored, 0] *= -1
        roll = normal(self.roll)
        rotation = np.stack([np.cos(roll), -np.sin(roll), np.sin(roll), np.cos(roll)], axis=1).reshape(count, 2, 2)
        matrix, shift = rotation * scale[:, None], normal(self.shift, 2)  # new place to old, about the centre

        patch_size = rng.uniform(0.15, 0.4, (count, 2)) * (rng.random((count, 1)) < self.cover * strength)
        patch_corner = rng.random((count, 2)) * (1 - patch_size)
        crops = np.empty_like(batch.inputs)
        _render(
            batch.inputs,
            matrix,
            shift,
            rng.uniform(*self.sharpness, count),
            np.exp(normal(self.gamma)),
            normal(self.side_light, 2),
            np.hstack([patch_corner, patch_corner + patch_size]),
            crops,
        )

        targets = batch.targets.copy()
        if EYES in batch.heads:
            columns = head_columns(batch.heads)[EYES.name]
            old = (targets[:, columns] / EYE_GAIN + NOMINAL_EYES).reshape(count, 2, 2)
            new = (old - 0.5 - shift[:, None]) @ np.linalg.inv(matrix).transpose(0, 2, 1) + 0.5
            new[mirrored] = new[mirrored, ::-1]
            targets[:, columns] = (new.reshape(count, 4) - NOMINAL_EYES) * EYE_GAIN
        return crops, targets


@kernel
def _render(
    images: np.ndarray,
    matrix: np.ndarray,
    shift: np.ndarray,
    sharpness: np.ndarray,
    gamma: np.ndarray,
    side_light: np.ndarray,
    patch: np.ndarray,
    crops: np.ndarray,
) -> None:
    count, height, width = images.shape
    warped, tones = np.empty((height + 2, width + 2), np.float32), np.empty(256, np.float32)
    for n in range(count):
        for level in range(256):
            tones[level] = 255 * (level / 255) ** gamma[n]
        _warp(images[n], tones, matrix[n], shift[n], warped)
        mean = warped.mean()
        headroom = 1 / (1 + (abs(side_light[n, 0]) + abs(side_light[n, 1])) / 2)
        for y in range(height):
            v = (y + 0.5) / height
            for x in range(width):
                u = (x + 0.5) / width
                value = warped[y + 1, x + 1]
                around = (warped[y, x + 1] + warped[y + 2, x + 1] + warped[y + 1, x] + warped[y + 1, x + 2]) / 4
                value += sharpness[n] * 0.8 * (value - around)
                if patch[n, 0] < u < patch[n, 2] and patch[n, 1] < v < patch[n, 3]:
                    value = mean
                value *= headroom * (1 + side_light[n, 0] * (u - 0.5) + side_light[n, 1] * (v - 0.5))
                crops[n, y, x] = int(min(max(value + 0.5, 0.0), 255.0))


@kernel
def _warp(image: np.ndarray, tones: np.ndarray, matrix: np.ndarray, shift: np.ndarray, warped: np.ndarray) -> None:
    """Bilinear samples, with a border of one pixel for the unsharp mask."""
    height, width = image.shape
    for row in range(height + 2):
        v = (row - 0.5) / height - 0.5
        for column in range(width + 2):
            u = (column - 0.5) / width - 0.5
            x = min(max((matrix[0, 0] * u + matrix[0, 1] * v + shift[0] + 0.5) * width - 0.5, 0.0), width - 1.0)
            y = min(max((matrix[1, 0] * u + matrix[1, 1] * v + shift[1] + 0.5) * height - 0.5, 0.0), height - 1.0)
            left, top = int(x), int(y)
            right, bottom = min(left + 1, width - 1), min(top + 1, height - 1)
            upper = tones[image[top, left]] * (left + 1 - x) + tones[image[top, right]] * (x - left)
            lower = tones[image[bottom, left]] * (left + 1 - x) + tones[image[bottom, right]] * (x - left)
            warped[row, column] = upper * (top + 1 - y) + lower * (y - top)
