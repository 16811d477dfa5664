"""The software side of the network core: its sizes, its compilers and its cost model."""

from ffp.engine.compiler import compile_network
from ffp.engine.formats import JOB
from ffp.engine.frame import FrameProgram, compile_proposer
from ffp.engine.loadable import Loadable
from ffp.engine.program import Program
from ffp.engine.sizes import NetworkSizes

__all__ = ["JOB", "FrameProgram", "Loadable", "NetworkSizes", "Program", "compile_network", "compile_proposer"]
