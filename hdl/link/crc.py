"""CRC-32 as zlib computes it."""

import zlib
from functools import reduce
from operator import xor

from amaranth import Mux, Value

START = 0xFFFFFFFF
RESIDUE = zlib.crc32(bytes(4)) ^ START  # the state after any message and its CRC
_TERMS = [zlib.crc32(bytes([1 << bit])) ^ zlib.crc32(bytes(1)) for bit in range(8)]
POLYNOMIAL = _TERMS[-1]


def crc_terms(feedback: Value) -> Value:
    """A byte at once: the next state is `state >> 8 ^ crc_terms(state[:8] ^ byte)`.

    Whole words, where Amaranth's own CRC has an equation for each bit, keep the virtual board quick.
    """
    return reduce(xor, (Mux(feedback[bit], term, 0) for bit, term in enumerate(_TERMS)))
