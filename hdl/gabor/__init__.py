"""The Gabor core."""

from hdl.gabor.core import GaborCore

__all__ = ["GaborCore"]
