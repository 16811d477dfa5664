"""Whether a build of the gateware can run a detector, and how fast."""

from ffp.camera import CameraSizes
from ffp.detector.detector import Detector
from ffp.detector.job import DetectJob
from ffp.engine import NetworkSizes, compile_network, compile_proposer
from ffp.errors import FfpError
from ffp.scratch import ScratchSizes


def detector_cycles(detector: Detector, sizes: NetworkSizes, scratch: ScratchSizes) -> tuple[int, int]:
    """The estimated cycles of the proposer on a camera's frame, and of one check, or else an FfpError."""
    camera = CameraSizes()
    shape = camera.height, camera.width
    proposer = compile_proposer(detector.proposer, shape, sizes, scratch)
    check = compile_network(detector.check, sizes, scratch)
    if not sizes.detects:
        raise FfpError("this build has no detector core")
    DetectJob(detector=detector, frame_shape=shape, threshold=0, proposer_entry=proposer.entry, check=check)
    return proposer.cycles, check.cycles
