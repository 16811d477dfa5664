"""The Haar detector core."""

from hdl.haar.core import HaarCore

__all__ = ["HaarCore"]
