"""TMDS, the code that carries each of DVI's three colours, as section 3 of the DVI 1.0 specification gives it."""

import numpy as np

SYMBOL_BITS = 10  # bit 0 is sent first

# Sent outside the picture, by the two control bits. Blue's are HSYNC and, above it, VSYNC; the others' are 0.
CONTROL_SYMBOLS = (0b1101010100, 0b0010101011, 0b0101010100, 0b1010101011)


def _ones(values: np.ndarray) -> np.ndarray:
    return sum(((values >> bit & 1) for bit in range(SYMBOL_BITS)), np.zeros_like(values))


def encode_lines(pixels: np.ndarray) -> np.ndarray:
    """The symbols of lines of bytes, which run along the last axis. Each line starts in balance."""
    pixels = pixels.astype(np.int16)
    # Each bit is joined to the one before by XOR or by XNOR, whichever gives fewer transitions.
    by_xnor = (_ones(pixels) > 4) | (_ones(pixels) == 4) & (pixels & 1 == 0)
    chained = pixels & 1 | ~by_xnor * np.int16(0x100)
    for bit in range(1, 8):
        chained |= ((chained >> bit - 1 ^ pixels >> bit ^ by_xnor) & 1) << bit
    # The byte is then inverted if that brings the line's ones and zeros closer to balance.
    excess = _ones(chained & 0xFF) - 4
    symbols, disparity = np.empty_like(chained), np.zeros(pixels.shape[:-1], np.int16)
    for column in range(pixels.shape[-1]):
        leaning = disparity * excess[..., column]
        inverted = np.where(leaning == 0, by_xnor[..., column], leaning > 0)
        symbols[..., column] = chained[..., column] ^ inverted * 0x2FF
        disparity += _ones(symbols[..., column]) - SYMBOL_BITS // 2
    return symbols


def decode(symbols: np.ndarray) -> np.ndarray:
    """The bytes of a picture's symbols."""
    chained = np.where(symbols >> 9 & 1, ~symbols, symbols)
    return (chained ^ chained << 1 ^ np.where(symbols >> 8 & 1, 0, 0xFE)).astype(np.uint8)
