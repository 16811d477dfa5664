"""From a cascade's many hits on each face to one box a face."""

import cv2
import numpy as np

PixelBox = tuple[int, int, int, int]  # x, y, width, height

_SIMILARITY = 0.2  # hits whose edges differ by at most this share of their size are neighbours


def group_boxes(hits: np.ndarray, min_neighbors: int, width: int, height: int) -> list[PixelBox]:
    """OpenCV's grouping, clipped to the image: the largest box first, then from the top and from the left."""
    groups, _ = cv2.groupRectangles(hits.tolist(), min_neighbors, _SIMILARITY)
    boxes = [(x, y, min(w, width - x), min(h, height - y)) for x, y, w, h in np.reshape(groups, (-1, 4)).tolist()]
    return sorted(boxes, key=largest_first)


def largest_first(box: PixelBox) -> tuple[int, ...]:
    return -box[2] * box[3], box[1], box[0], box[2]
