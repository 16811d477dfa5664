"""The paper's rule table."""

from collections.abc import Mapping

UNCHANGED = 0.1  # a smaller change counts as none; the paper gives no figure
STRONG = 0.25

_MEASURES = ("b1", "b2", "b")
_DIRECTIONS = {(0, 0, 0): "neutral", (0, 1, 0): "fear", (-1, 1, -1): "happy", (1, 1, 0): "surprise"}


def changes(neutral: Mapping[str, float], other: Mapping[str, float]) -> dict[str, float]:
    """Each as a share of its neutral value."""
    return {name: other[name] / neutral[name] - 1 for name in _MEASURES}


def emotion_of(change: Mapping[str, float]) -> str | None:
    """None where the table has no row."""
    b1, b2, b = ((change[name] > UNCHANGED) - (change[name] < -UNCHANGED) for name in _MEASURES)
    if (b1, b2, b) != (-1, -1, -1):
        return _DIRECTIONS.get((b1, b2, b))
    if -sum(change.values()) / len(change) < STRONG:
        return "sad"
    greatest, _, smallest = sorted(_MEASURES, key=change.__getitem__)
    return {greatest: "anger", smallest: "disgust"}.get("b1")
