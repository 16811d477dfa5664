"""The frame store's map, in 16-bit words: frame slots first, then the tables that the host uploads.

A board with less than 32 MB holds only a part of it: see `ffp.frame_memory`.
"""

import numpy as np

ADDRESS_BITS = 24
SLOT_BITS = 3
SLOT_ADDRESS_BITS = ADDRESS_BITS - SLOT_BITS
SLOTS = (1 << SLOT_BITS) - 1
SPARE_SLOT = SLOTS - 1  # for colour, Gabor patches and face parts, which must not push frames out

SIDE_BITS = 11
MAX_SIDE = (1 << SIDE_BITS) - 1
MAX_PIXELS = 1 << 20

# A slot's grey plane starts at its first word, and takes at most 1,024 words more than a quarter of the slot.
WORKSPACE_OFFSET, WORKSPACE_BITS = 3 << 18, 18  # where a core may keep what it works out about the slot's frame
COLOUR_OFFSET = 1 << 20  # the colour plane: an RGB565 word for each pixel, row after row
MAPS_OFFSET = COLOUR_OFFSET  # or, in a slot with no colour, the maps that a network makes of the whole frame
MAPS_BITS, CELL_WORDS = 18, 8  # the detector's part of those: a cell's outputs, then its notes on them

CASCADE_ADDRESS = SLOTS << SLOT_ADDRESS_BITS
SCAN_PLAN_ADDRESS = CASCADE_ADDRESS + (1 << 20)
PROGRAM_ADDRESS_BITS = 19
PROGRAM_ADDRESS = (1 << ADDRESS_BITS) - (1 << PROGRAM_ADDRESS_BITS)  # the network core's programs


def slot_address(slot: int) -> int:
    return slot << SLOT_ADDRESS_BITS


def fits(width: int, height: int) -> bool:
    return max(width, height) <= MAX_SIDE and width * height <= MAX_PIXELS


def row_words(width: int) -> int:
    """Each row starts on a word: two pixels a word, the left one in the low byte."""
    return (width + 1) // 2


def grey_plane(grey: np.ndarray) -> bytes:
    return np.pad(grey, ((0, 0), (0, grey.shape[1] % 2))).tobytes()
