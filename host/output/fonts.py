"""The font of the labels in drawings."""

import functools
import os
import sys
import unicodedata
import warnings
from pathlib import Path

from PIL import ImageFont

from ffp.errors import FfpError

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# For text beyond ASCII. Pillow looks for it in the system's font folders.
DEFAULT_FONT = {"win32": "segoeui.ttf", "darwin": "Arial Unicode.ttf"}.get(sys.platform, "DejaVuSans.ttf")
_SAMPLE_SIZE = 24
_NO_LETTER = "\U0010ffff"  # which a font draws as it does any letter that it lacks


def chosen_font(font: str | Path | None = None) -> str | None:
    """The font that the user names, in an option or else in FFP_FONT."""
    name = os.fspath(font or os.environ.get("FFP_FONT", ""))
    if name and not _exists(name):
        raise FfpError(f"{name}: no such font, or not a TrueType or OpenType file")
    return name or None


def font_for(text: str, size: int, font: str | None = None) -> Font:
    """Unless one is chosen, Pillow's own font draws ASCII, so that most drawings are the same on every computer."""
    name = chosen_font(font) or (None if text.isascii() else DEFAULT_FONT)
    if name and _exists(name) and _has_letters(name, text):
        return _load(name, size)
    if not text.isascii():
        cause = f"the font {name} is missing, or lacks letters of {text!r}"
        warnings.warn(f"{cause}: name another with --font or FFP_FONT", stacklevel=1)
    return _load(None, size)


@functools.lru_cache(maxsize=64)
def _load(name: str | None, size: int) -> Font:
    return ImageFont.truetype(name, size) if name else ImageFont.load_default(size)


@functools.cache
def _exists(name: str) -> bool:
    try:
        return bool(_load(name, _SAMPLE_SIZE))
    except OSError:
        return False


@functools.lru_cache(maxsize=4096)
def _has_letters(name: str, text: str) -> bool:
    font = _load(name, _SAMPLE_SIZE)
    letters = {letter for letter in text if unicodedata.category(letter)[0] not in "CZ"}
    return all(bytes(font.getmask(letter)) != bytes(font.getmask(_NO_LETTER)) for letter in letters)
