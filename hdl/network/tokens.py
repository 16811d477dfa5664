"""What the sequencer does on each clock. A token follows its data down the pipeline, and each stage acts on it."""

from enum import Enum


class Token(Enum):
    NONE = 0
    HEADER = 1  # starts a bundle, and reads its header
    STEP = 2  # multiplies one tap of a tile by its weights
    LAST_STEP = 3  # the same, for the tile's last tap
    CAPTURE = 4  # takes a tile's sums, and reads the first bias
    CAPTURE_AND_REWIND = 5  # the same, and goes back to the bundle's first weight
    BIAS = 6  # reads the second bias
    BIAS_AND_REWIND = 7  # the same, and goes back to the bundle's first weight


STEPS = (Token.STEP, Token.LAST_STEP)
CAPTURES = (Token.CAPTURE, Token.CAPTURE_AND_REWIND)
BIASES = (Token.BIAS, Token.BIAS_AND_REWIND)
REWINDS = (Token.CAPTURE_AND_REWIND, Token.BIAS_AND_REWIND)
