"""What the sequencer does on each clock. A token follows its data down the pipeline, and each stage acts on it."""

from enum import Enum


class Token(Enum):
    NONE = 0
    HEADER = 1  # starts a bundle, and reads its header
    STEP = 2  # multiplies one tap of a tile by its weights
    LAST_STEP = 3  # the same, for the last tap of a bundle's first tile, which its biases follow
    LAST_STEP_AND_REWIND = 4  # of a later tile, and goes back to the bundle's first weight
    LAST_STEP_AND_SKIP = 5  # of the last of several tiles, and goes past the biases
    BIAS = 6  # reads a bias
    BIAS_AND_REWIND = 7  # the same, and goes back to the bundle's first weight


LAST_STEPS = (Token.LAST_STEP, Token.LAST_STEP_AND_REWIND, Token.LAST_STEP_AND_SKIP)
STEPS = (Token.STEP, *LAST_STEPS)
BIASES = (Token.BIAS, Token.BIAS_AND_REWIND)
REWINDS = (Token.LAST_STEP_AND_REWIND, Token.BIAS_AND_REWIND)
