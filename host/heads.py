"""The optional heads of a face network, beside its classes."""

import numpy as np

from ffp.crop import Box
from ffp.network import Head
from host.eyes.geometry import Eyes

ACTION_UNITS = "action_units"
EYES = Head(name="eyes", labels=("left_x", "left_y", "right_x", "right_y"), kind="linear")
EYE_GAIN = 8  # an output of the eyes head is the offset from the typical place, in crop sizes, times this


def eyes_of_head(outputs: np.ndarray, region: Box) -> Eyes:
    """What the eyes head says of the crop of `region`."""
    typical = Eyes.typical_of(region)
    left, right = (complex(x * region[2], y * region[3]) / EYE_GAIN for x, y in outputs.reshape(2, 2))
    return Eyes(typical.left + left, typical.right + right)
