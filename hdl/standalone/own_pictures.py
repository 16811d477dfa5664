"""Makes a picture file into a frame for a core. The testbench gets a copy of this file, so it needs only Pillow."""

import re
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageOps

_BORDER = (128, 128, 128)
_DEEP_COLOUR = r";16[BLN]|, 65535\)"  # in the settings of Pillow's decoders for PNG, TIFF and PPM


def read_frame(path: str | Path, size: Sequence[int], *, colour: bool, stretch: bool) -> Image.Image:
    """The picture upright, in RGB or grey, and resized to `size`: stretched, or else centred between grey borders.

    A file that cannot be used raises ValueError.
    """
    size = size[0], size[1]
    try:
        with Image.open(path) as image:
            if image.mode[0] in "IF" or re.search(_DEEP_COLOUR, repr(image.tile)):
                raise ValueError("it has more than 8 bits a sample, and their range is unknown: save it with 8")
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    frame = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    if not stretch:
        scale = min(size[0] / frame.width, size[1] / frame.height)
        inner = frame.resize((max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)))
        frame = Image.new("RGB", size, _BORDER)
        frame.paste(inner, ((size[0] - inner.width) // 2, (size[1] - inner.height) // 2))
    return frame.resize(size).convert("RGB" if colour else "L")


def pixel_beats(frame: Image.Image) -> list[int]:
    """The packet that carries `frame`: grey bytes, or the nearest RGB565 words."""
    samples = frame.tobytes()
    if frame.mode == "L":
        return list(samples)
    return [
        round(red * 31 / 255) << 11 | round(green * 63 / 255) << 5 | round(blue * 31 / 255)
        for red, green, blue in zip(samples[::3], samples[1::3], samples[2::3], strict=True)
    ]
