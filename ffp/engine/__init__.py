"""The software side of the network core: its sizes, its compiler and its cost model."""

from ffp.engine.compiler import compile_network
from ffp.engine.formats import JOB
from ffp.engine.program import Program
from ffp.engine.sizes import NetworkSizes

__all__ = ["JOB", "NetworkSizes", "Program", "compile_network"]
