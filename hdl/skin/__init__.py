"""The skin core: colour conversion, the sized search and regions."""

from hdl.skin.core import SkinCore

__all__ = ["SkinCore"]
