"""The neural detector: a proposer over the whole frame, then a check of each candidate on an upright crop."""

from ffp.detector.detector import Detection, Detector
from ffp.detector.proposer import Branch, Proposer
from ffp.detector.square import Framing, Square

__all__ = ["Branch", "Detection", "Detector", "Framing", "Proposer", "Square"]
