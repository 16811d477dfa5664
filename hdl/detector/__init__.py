"""The neural detector's gateware: grouping, and the placing of crops, in front of the network core."""

from hdl.detector.core import DetectorCore

__all__ = ["DetectorCore"]
