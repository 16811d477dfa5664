"""Random changes to crops that stand for what the detector, the lens and the light do."""

from dataclasses import dataclass

import numpy as np

from ffp.heads import EYE_GAIN, EYES
from ffp.kernels import kernel
from host.pipelines.eyes.geometry import NOMINAL_EYES
from training.dataset import Dataset, head_columns

_PLACE_BITS = 16  # of a sample's place, below the pixel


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
        crops = np.empty_like(batch.inputs, order="C")
        _render(
            np.ascontiguousarray(batch.inputs),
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
    warped, tones = np.empty((height + 2, width + 2), np.float32), np.zeros(256, np.float32)
    logs = np.log(np.arange(1, 256) / 255).astype(np.float32)
    across = ((np.arange(width) + 0.5) / width).astype(np.float32)
    for n in range(count):
        for level in range(1, 256):
            tones[level] = 255 * np.exp(logs[level - 1] * np.float32(gamma[n]))
        mean = np.float32(_warp(images[n], tones, matrix[n], shift[n], warped))
        headroom = 1 / (1 + (abs(side_light[n, 0]) + abs(side_light[n, 1])) / 2)
        # The inner loop is all in single precision, so that it becomes vector instructions.
        own, around = np.float32(1 + 0.8 * sharpness[n]), np.float32(0.2 * sharpness[n])
        slope, left, right = np.float32(headroom * side_light[n, 0]), np.float32(patch[n, 0]), np.float32(patch[n, 2])
        for y in range(height):
            v = (y + 0.5) / height
            light = np.float32(headroom * (1 - side_light[n, 0] / 2 + side_light[n, 1] * (v - 0.5)))
            covered = patch[n, 1] < v < patch[n, 3]
            above, row, below, crop = warped[y, 1:], warped[y + 1], warped[y + 2, 1:], crops[n, y]
            middle, after = row[1:], row[2:]
            for x in range(width):
                value = own * middle[x] - around * (above[x] + below[x] + row[x] + after[x])
                value = mean if covered & (left < across[x]) & (across[x] < right) else value
                crop[x] = min(max(np.int32(value * (light + slope * across[x]) + np.float32(0.5)), 0), 255)


@kernel
def _warp(image: np.ndarray, tones: np.ndarray, matrix: np.ndarray, shift: np.ndarray, warped: np.ndarray) -> float:
    """Bilinear samples, with a border of one pixel for the unsharp mask. Returns their mean tone."""
    height, width = image.shape
    one, pixels, total = 1 << _PLACE_BITS, image.ravel(), 0
    step_x, step_y = round(matrix[0, 0] * one), round(matrix[1, 0] * height / width * one)
    last_x, last_y = max((width - 1) * one - 1, 0), max((height - 1) * one - 1, 0)
    right, down = np.uint64(width > 1), np.uint64(width * (height > 1))  # an unsigned index needs no check of its sign
    for row in range(height + 2):
        u, v = -0.5 / width - 0.5, (row - 0.5) / height - 0.5
        first_x = round(((matrix[0, 0] * u + matrix[0, 1] * v + shift[0] + 0.5) * width - 0.5) * one)
        first_y = round(((matrix[1, 0] * u + matrix[1, 1] * v + shift[1] + 0.5) * height - 0.5) * one)
        for column in range(width + 2):
            x, y = min(max(first_x + column * step_x, 0), last_x), min(max(first_y + column * step_y, 0), last_y)
            at, over, under = np.uint64((y >> _PLACE_BITS) * width + (x >> _PLACE_BITS)), x & one - 1, y & one - 1
            upper = pixels[at] * (one - over) + pixels[at + right] * over
            lower = pixels[at + down] * (one - over) + pixels[at + down + right] * over
            level = upper * (one - under) + lower * under + one * one // 2 >> 2 * _PLACE_BITS
            warped[row, column] = tones[np.uint8(level)]
            total += level
    return tones[total // warped.size]
