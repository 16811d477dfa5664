"""Pictures with their faces marked."""

import io
import itertools
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ffp.console import printable
from ffp.files import creating
from host.output.fonts import font_for
from host.results import Face

_MIN_SIDE = 160  # a picture whose longer side is under this is enlarged, so that a label fits
_MIN_FONT_SIZE = 13
_MARK, _TEXT = (60, 240, 110), (0, 0, 0)


def draw_faces(pixels: np.ndarray, faces: Iterable[Face], font: str | None = None) -> Image.Image:
    """Lines and labels grow with the picture, so that they stay legible when it is shown whole."""
    image = Image.fromarray(pixels).convert("RGB")
    zoom = -(-_MIN_SIDE // max(image.size))
    if zoom > 1:
        image = image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)
    size = max(_MIN_FONT_SIZE, min(max(image.size) // 45, min(image.size) // 8))
    line = max(2, size // 7)
    canvas = ImageDraw.Draw(image)
    label_height = size + 2 * line

    def label(parts: Iterable[str], x: float, y: float) -> None:
        """Each part is drawn by itself, as a name and a class may be written in opposite directions."""
        texts = [unicodedata.normalize("NFC", printable(part)) for part in parts]
        widths = [font_for(text, size, font).getlength(text) for text in texts]
        label_width = round(sum(widths)) + 2 * line
        left, top = max(min(x, image.width - label_width), 0), max(min(y, image.height - label_height), 0)
        canvas.rectangle((left, top, left + label_width, top + label_height), fill=_MARK)
        for text, start in zip(texts, itertools.accumulate(widths, initial=left + line), strict=False):
            canvas.text((start, top + label_height / 2), text, fill=_TEXT, font=font_for(text, size, font), anchor="lm")

    for face in faces:
        x, y, width, height = (value * zoom for value in face.box)
        canvas.rectangle((x, y, x + width - 1, y + height - 1), outline=_MARK, width=line)
        for point in face.eyes or ():
            canvas.circle([value * zoom for value in point], max(width / 16, 2), outline=_MARK, width=max(line // 2, 1))
        distance = "" if face.distance_cm is None else f", {face.distance_cm:.0f} cm"
        name = [face.identity, ": "] if face.get("identity") else []
        label([*name, face.label, f" {face.top_score:.0%}{distance}"], x, y - label_height)
        present = [unit for unit, score in (face.action_units or {}).items() if score >= 0.5]
        if present:
            label([" ".join([present[0], *(unit.removeprefix("AU") for unit in present[1:])])], x, y + height)
    return image


def encode(image: Image.Image, suffix: str) -> bytes:
    content = io.BytesIO()
    if suffix == ".png":
        image.save(content, "PNG", compress_level=3)
    else:
        image.save(content, "JPEG", quality=92, subsampling=0)
    return content.getvalue()


def save_new(path: Path, content: bytes) -> None:
    """Overwrites nothing: a name that is taken gets a number."""
    with creating(path) as partial:
        partial.write_bytes(content)
