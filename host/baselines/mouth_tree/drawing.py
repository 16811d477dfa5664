"""Each face above what the three tests saw of its mouth."""

import numpy as np
from PIL import Image, ImageDraw

from host.baselines.mouth_tree.tree import Mouth
from host.output.panels import MARK, ZOOM, enlarged, sheet

_EDGES = (255, 230, 60)
_BAR, _BARS_HEIGHT = 4, 40


def draw_mouths(faces: list[np.ndarray], mouths: list[Mouth], emotions: list[str]) -> Image.Image:
    strongest = max(max(mouth.gabor.max() for mouth in mouths), 1)
    largest = max(max(mouth.singular_values[0] for mouth in mouths), 1)
    columns = []
    for face, mouth, emotion in zip(faces, mouths, emotions, strict=True):
        marked = enlarged(np.where(mouth.edges[..., None], np.array(_EDGES, np.uint8), face))
        down, across = mouth.window
        corners = [ZOOM * end for end in (across.start, down.start, across.stop, down.stop)]
        ImageDraw.Draw(marked).rectangle(corners, outline=MARK, width=2)
        heights = np.log1p(mouth.singular_values[: face.shape[1] // _BAR]) / np.log1p(largest) * _BARS_HEIGHT
        bars = (np.arange(_BARS_HEIGHT)[::-1, None] < heights).repeat(_BAR, axis=1)
        pictures = {
            "Gabor amplitude, norm": mouth.gabor / strongest,
            "Teeth, pixels": mouth.teeth,
            "Singular values (log), norm": 1 - 0.7 * bars,
        }
        panels = [
            (enlarged((picture * 255).astype(np.uint8)), f"{caption} {value:,.0f}")
            for (caption, picture), value in zip(pictures.items(), mouth.measures.values(), strict=True)
        ]
        columns.append([(marked, emotion), *panels])
    return sheet(columns)
