"""What the sequencer does on each clock. Tokens follow their data down the pipeline and tell each stage its part."""

from enum import Enum


class Token(Enum):
    NONE = 0
    HEADER = 1
    STEP = 2
    LAST_STEP = 3
    CAPTURE = 4  # takes a tile's sums, and reads the first bias
    CAPTURE_AND_REWIND = 5  # back to the bundle's first weight
    BIAS = 6  # reads the second bias
    BIAS_AND_REWIND = 7


STEPS = (Token.STEP, Token.LAST_STEP)
CAPTURES = (Token.CAPTURE, Token.CAPTURE_AND_REWIND)
BIASES = (Token.BIAS, Token.BIAS_AND_REWIND)
REWINDS = (Token.CAPTURE_AND_REWIND, Token.BIAS_AND_REWIND)
