"""Bit-accurate integer specs of every stage, and the formats that the host and the gateware share."""

__version__ = "0.2.0.dev0"
