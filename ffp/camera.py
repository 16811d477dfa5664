"""The camera core's jobs, and the frame that it makes of the camera's. docs/camera.md explains them."""

import math
from dataclasses import dataclass

import numpy as np

from ffp import frame_store, ov7670
from ffp.errors import FfpError, require_range
from ffp.records import Record

MIN_CLOCK_MHZ = 48  # two clocks for each of the pixel clock's
CAMERA_SLOTS = 4  # that a host uses: one being filled, one scanned, one classified, and one for a preview
PHASE_BITS = 9  # of an SCCB transmission: a byte, and a bit that the master leaves alone
MAX_PHASES = 3
SCCB_HZ = 100_000
TRANSMISSION_BITS = 136  # a transmission and the pause after it, in which the camera needs 1 ms of rest
MOST_BAD_FRAMES = 15  # in a row; then the camera is given up, or set up again

# With `take`, the job ends at the next frame's start, and gives a REPORT on the frame before. From then on frames go
# to `slot`, each over the last. Without, it sends `phases` bytes of `content`, first the highest, and gives the last
# byte as it stood on the bus.
JOB = Record(take=1, slot=frame_store.SLOT_BITS, face=1, phases=2, content=8 * MAX_PHASES)

REPORT = Record(
    whole=1,  # the frame lies in its slot, and nothing more is written there
    synced=1,  # VSYNC ended the frame, and not the time limit
    clocked=1,  # the pixel clock ran
    ragged=1,  # a line had the wrong length
    lines=11,
    clocks=25,  # that the frame lasted
    number=24,  # counts every frame, taken or not; no reset clears it
)


@dataclass(frozen=True, kw_only=True)
class CameraSizes:
    """The stored frame, half of the camera's each way. Only a simulated camera has other sizes than these."""

    width: int = 320
    height: int = 240
    timeout_bits: int = 24  # a frame is given up after two to this many clocks

    def __post_init__(self) -> None:
        require_range("width", self.width, 4, 512)
        require_range("height", self.height, 2, 512)
        require_range("timeout_bits", self.timeout_bits, 8, REPORT.widths["clocks"] - 1)
        if self.width % 2:
            raise FfpError(f"width must be even, not {self.width}")

    @property
    def words(self) -> int:
        return frame_store.row_words(self.width) * self.height


def halve(luma: np.ndarray) -> np.ndarray:
    """The mean of each 2x2 pixels, rounded half up."""
    sums = luma.reshape(len(luma) // 2, 2, -1, 2).sum(axis=(1, 3))
    return (sums + 2 >> 2).astype(np.uint8)


def take_job(slot: int, face: bool = False) -> bytes:
    """`face` lights the LED for a face."""
    return JOB.to_bytes(take=1, slot=slot, face=int(face), phases=0, content=0)


def transmission_job(content: bytes) -> bytes:
    """With no content it is only a pause. A byte of ones leaves the bus to the camera, which reads it."""
    padded = int.from_bytes(content.ljust(MAX_PHASES, b"\0"), "big")
    return JOB.to_bytes(take=0, slot=0, face=0, phases=len(content), content=padded)


def reading_jobs(register: int) -> list[bytes]:
    """The second gives the value of one of the camera's registers."""
    return [transmission_job(bytes(it)) for it in ((ov7670.WRITE_ADDRESS, register), (ov7670.READ_ADDRESS, 0xFF))]


def set_up_jobs(settings: ov7670.Settings) -> list[bytes]:
    """Reset the camera, wait for it, and write its registers."""
    pauses = math.ceil(ov7670.RESET_SECONDS * SCCB_HZ / TRANSMISSION_BITS)
    writes = [(ov7670.Register.COM7, ov7670.SOFT_RESET), *settings.registers().items()]
    reset, *others = (transmission_job(bytes([ov7670.WRITE_ADDRESS, *write])) for write in writes)
    return [reset, *[transmission_job(b"")] * pauses, *others]
