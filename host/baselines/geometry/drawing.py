"""A face beside its masks and ellipses."""

import numpy as np
from PIL import Image, ImageDraw

from host.baselines.geometry.ellipses import Geometry
from host.output.panels import MARK, ZOOM, enlarged, sheet

_LIPS, _EYES = (255, 90, 110), (110, 180, 255)


def draw_geometry(faces: list[tuple[np.ndarray, Geometry, str]]) -> Image.Image:
    """A column for each face, with its caption."""
    columns = []
    for face, geometry, caption in faces:
        masks = np.zeros_like(face)
        for mask, colour in zip(geometry.masks, (_LIPS, _EYES, _EYES), strict=True):
            masks[mask] = colour
        marked = enlarged(face)
        canvas = ImageDraw.Draw(marked)
        for ellipse in geometry.ellipses:
            x, y, a, above, below = (value * ZOOM for value in vars(ellipse).values())
            canvas.arc((x - a, y - above, x + a, y + above), 180, 360, MARK, 2)
            canvas.arc((x - a, y - below, x + a, y + below), 0, 180, MARK, 2)
        measures = "  ".join(f"{name} {value:.2f}" for name, value in geometry.measures.items())
        columns.append([(marked, caption), (enlarged(masks), measures)])
    return sheet(columns)
