import numpy as np
import pytest
from PIL import Image

from training.dataset import Dataset

SHAPES = ("band", "blob", "pillar")


def draw_shapes(count, height, width, seed=0):
    """Noisy pictures of a bright horizontal band, a blob or a pillar, each in a place of its own."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    y, x = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    images = []
    for label in labels:
        dy, dx = y - rng.uniform(0.35, 0.65), x - rng.uniform(0.35, 0.65)
        distance = (abs(dy), np.hypot(dx, dy) / 1.5, abs(dx))[label]
        images.append(90 + 80 * (distance < 0.15) + rng.normal(0, 30, y.shape))
    return Dataset.of_classes(np.clip(images, 0, 255).astype(np.uint8), labels, SHAPES)


@pytest.fixture
def shapes():
    return draw_shapes


@pytest.fixture
def shape_folders(tmp_path):
    dataset = draw_shapes(60, 24, 24)
    for number, (image, label) in enumerate(zip(dataset.inputs, dataset.labels, strict=True)):
        path = tmp_path / "shapes" / SHAPES[label] / f"person{number % 5}_{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return tmp_path / "shapes"
