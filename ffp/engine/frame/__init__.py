"""Compiles the detector's proposer, which runs over a whole frame, for a network core that streams.

A frame's activations are far larger than the scratch memory. So the trunk is cut into *segments* of a few layers. A
segment loads its input from the SDRAM a *strip* of rows at a time, takes each strip through all its layers, and stores
the last layer's output. A frame too wide for that is first cut into *bands* of columns.
"""

from ffp.engine.frame.compiler import compile_proposer
from ffp.engine.frame.program import FrameProgram

__all__ = ["FrameProgram", "compile_proposer"]
