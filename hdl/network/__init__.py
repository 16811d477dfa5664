"""The network core: cropper, normaliser and FFP engine."""

from hdl.network.core import NetworkCore

__all__ = ["NetworkCore"]
