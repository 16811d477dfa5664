"""The optional heads of a face network, beside its classes."""

from ffp.network import Head

ACTION_UNITS = "action_units"
EYES = Head(name="eyes", labels=("left_x", "left_y", "right_x", "right_y"), kind="linear")
EYE_GAIN = 8  # an output of the eyes head is the offset from the typical place, in crop sizes, times this
