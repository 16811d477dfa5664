import json

import cv2
import numpy as np
import pytest


def ring_photo(rng):
    """Bright rings, which are to be found, among dark bars, which are not."""
    grey, boxes = np.full((120, 160), rng.integers(70, 130), np.uint8), []
    for _ in range(4):
        cv2.line(grey, *rng.integers(0, 160, (2, 2)).tolist(), int(rng.integers(40)), 4)
    for x in (40, 120):
        if rng.random() < 0.7:
            y, radius = int(rng.integers(35, 85)), int(rng.integers(14, 30))
            cv2.circle(grey, (x, y), radius * 3 // 4, 240, radius // 2)
            boxes.append([x - radius, y - radius, 2 * radius, 2 * radius])
    return grey, boxes


@pytest.fixture
def new_ring_photo():
    return ring_photo


@pytest.fixture
def rings(tmp_path):
    """A COCO folder, laid out as most tools export one."""
    rng, images, notes = np.random.default_rng(0), [], []
    (tmp_path / "rings/images").mkdir(parents=True)
    (tmp_path / "rings/annotations").mkdir()
    for number in range(30):
        grey, boxes = ring_photo(rng)
        cv2.imwrite(str(tmp_path / f"rings/images/{number}.png"), grey)
        images.append({"id": number, "file_name": f"{number}.png", "width": 160, "height": 120})
        notes += [{"image_id": number, "category_id": 7, "bbox": box} for box in boxes]
    coco = {"images": images, "annotations": notes, "categories": [{"id": 7, "name": "ring"}]}
    (tmp_path / "rings/annotations/instances.json").write_text(json.dumps(coco), encoding="utf-8")
    return tmp_path / "rings"
