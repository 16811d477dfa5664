"""The words on the monitor, and the memory from which the gateware paints them.

They are lettered here and not on the chip, which only copies columns of dots.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np

from ffp.errors import FfpError
from ffp.sensor.registers import MAX_CLASSES
from ffp.sensor.report import Status
from ffp.video import font

WORD_BITS = font.HEIGHT  # a column of dots, with the top one in bit 0; or a number
END = (1 << WORD_BITS) - 1  # follows a label's columns, which go from right to left. No letter has such a column
START_SHIFT = 2  # a label starts on a multiple of four words, so that one word can say where

# The memory's three parts.
CLASSES = 0  # from the flash: the width less 1 and the start of each class's label, and then the columns
MESSAGES = 1152  # from the bitstream: the bottom, the last column and the start of each status's; the columns
FACES = 1792  # from the reports: two lists of faces, which take turns
WORDS = 2048
MESSAGE_WORDS = 4

TABLE_ADDRESS = 0x800  # of the memory's first word among the sensor's tables, after those of `ffp.sensor.faces`


def message(status: Status) -> str:
    return status.word.replace("-", " ")


def shown_name(name: str, number: int) -> str:
    """A class's name in the letters that the font has: without accents, or by its number if it is in another script."""
    parts = unicodedata.normalize("NFKD", name.replace("ß", "ss"))
    letters = [part if part in font.GLYPHS else "?" for part in parts if not unicodedata.combining(part)]
    return "".join(letters) if 2 * letters.count("?") < len(letters) else f"class {number}"


def shown_names(names: Sequence[str]) -> list[str]:
    """Those that would look alike are given their numbers."""
    shown = [shown_name(name, number) for number, name in enumerate(names)]
    return [f"{name} {number}" if shown.count(name) > 1 else name for number, name in enumerate(shown)]


def with_columns(address: int, entry_words: int, entries: Sequence[tuple[list[int], np.ndarray]]) -> list[int]:
    """A part of the memory. Each entry has its numbers and then its label's start; the labels follow the entries."""
    directory: list[int] = []
    columns: list[int] = []
    for numbers, dots in entries:
        first = address + entry_words * len(entries)
        columns += [0] * (-(first + len(columns)) % (1 << START_SHIFT))
        directory += [*numbers, first + len(columns) >> START_SHIFT, *[0] * (entry_words - len(numbers) - 1)]
        columns += [*((1 << np.arange(font.HEIGHT)) @ dots[:, ::-1]).tolist(), END]
    return directory + columns


def label_table(names: Sequence[str]) -> list[int]:
    """The words from CLASSES on, for the names of an expression network's classes."""
    labels = list(map(font.lettering, shown_names(names)))
    words = with_columns(CLASSES, 2, [([dots.shape[1] - 1], dots) for dots in labels])
    if len(names) > MAX_CLASSES or len(words) > MESSAGES:
        raise FfpError(
            f"the monitor has room for {MAX_CLASSES} classes' names of about 190 letters in all, but these "
            f"{len(names)} have {sum(map(len, names))}: shorten them, or build without --video"
        )
    return words
