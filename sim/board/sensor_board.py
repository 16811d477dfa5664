"""The virtual board with a sensor build on it, seen only through its pins."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ffp.video.timing import PIXEL_CLOCK_HZ
from hdl.design import Design
from sim.board.harness import SENSOR_INPUTS, SENSOR_OUTPUTS
from sim.board.virtual_board import VirtualBoard
from sim.chips import monitor
from sim.chips.camera import HREF, CameraChip
from sim.chips.i2c import Transfer

Result = TypeVar("Result")

_SLICE_SECONDS = 0.001  # between returns to Python, which only then sees Ctrl-C
_REMEMBERED_FRAMES = 256
_REMEMBERED_PIXELS = 1 << 22  # of the monitor's clocks


@dataclass(frozen=True)
class SentFrame:
    """One that the camera has begun. Times are seconds from power-up."""

    number: int  # from 0
    start: float
    last_pixel: float  # if the pixel clock keeps its rate


class SensorBoard(VirtualBoard):
    """The whole sensor build at the moment when its FPGA has been configured, with `image` in its flash.

    Attributes:
        camera: Set it to None to pull the camera's plug, and back to make its clock go on from where it stopped.
        flash: The image's bytes, which may be changed in place.
        frames: The camera's latest frames, with the one being sent last.
        spoil: Is given the pins of each new frame, and returns those that reach the FPGA.
    """

    def __init__(self, design: Design, image: bytes, camera: CameraChip | None, lateness: int = 0) -> None:
        self.flash = np.frombuffer(image, np.uint8).copy()
        self.frames: deque[SentFrame] = deque(maxlen=_REMEMBERED_FRAMES)
        self.spoil: Callable[[np.ndarray], np.ndarray] = np.asarray
        self._text = bytearray()
        self._drives = dict.fromkeys(SENSOR_INPUTS.members, 0)
        super().__init__(design.spec, design.top, baud=design.spec.start_baud, lateness=lateness)
        self.camera = camera

    def _power_up(self) -> None:
        assert self.spec.sensor
        self._run.flash, self._run.flash_size = self.flash.ctypes.data, len(self.flash)
        self._run.flash_start = self.spec.sensor.flash_address
        if self.spec.video:
            self._monitored = np.empty(_REMEMBERED_PIXELS, np.uint32)
            self._run.monitor, self._run.monitor_mask = self._monitored.ctypes.data, _REMEMBERED_PIXELS - 1
            self._run.monitor_step = round(PIXEL_CLOCK_HZ / self.spec.clock_hz * 2**32)
        self.reset()

    def reset(self) -> None:
        """Press the reset button, which may cut a line short. The memories keep their content."""
        self._press_reset()

    @property
    def seconds(self) -> float:
        return self.clocks / self.spec.clock_hz

    def pin(self, name: str) -> bool:
        """The level of one of SENSOR_OUTPUTS."""
        return bool(self._run.from_sensor >> SENSOR_OUTPUTS[name].offset & 1)

    def drive(self, **levels: bool) -> None:
        """Sets some of SENSOR_INPUTS, from the next clock on."""
        self._drives |= levels
        self._run.to_sensor = sum(level << SENSOR_INPUTS[name].offset for name, level in self._drives.items())

    def run(self, seconds: float) -> None:
        """Lets this much time pass, to the nearest clock, and keeps what the UART sends for `next_line`."""
        end, most = self.clocks + round(seconds * self.spec.clock_hz), round(_SLICE_SECONDS * self.spec.clock_hz)
        while self.clocks < end:
            self._text += self._advance(min(end - self.clocks, most))

    def next_line(self) -> bytes:
        """The oldest whole line that the UART has sent and that has not been taken yet, or nothing."""
        line = bytes(self._text[: self._text.find(b"\n") + 1])
        del self._text[: len(line)]
        return line

    def i2c(self, transfer: Transfer[Result]) -> Result:
        """Lets a master of `sim.chips.i2c` drive the bus, and gives its result."""
        end = self.seconds  # so that the rounding to clocks does not add up
        try:
            levels = next(transfer)
            while True:
                self.drive(pull_scl=not levels.scl, pull_sda=not levels.sda)
                end += levels.nanoseconds * 1e-9
                self.run(end - self.seconds)
                levels = transfer.send(self.pin("pulls_sda"))
        except StopIteration as finished:
            return finished.value

    def screens(self, since: float) -> list[np.ndarray]:
        """What a monitor has shown in each whole frame that began after that time, which must be within 160 ms.

        If need be, the board runs on until there is one.
        """
        assert self.spec.video
        first = round(since * PIXEL_CLOCK_HZ)
        while self._run.monitored <= first + 2 * self.spec.video.timing.frame_clocks:
            self.run(_SLICE_SECONDS)
        if self._run.monitored - first > _REMEMBERED_PIXELS:
            raise ValueError(f"the video pins at {since:.3f} s are no longer remembered at {self.seconds:.3f} s")
        samples = self._monitored.take(np.arange(first, self._run.monitored), mode="wrap")
        return list(monitor.pictures(samples, self.spec.video))

    def reset_camera(self) -> None:
        """As after a dip in its supply: it forgets its registers, and begins a new frame."""
        assert self.camera
        self.camera.bus.reset()
        self._run.played = self._run.video_size

    def _play(self, pins: np.ndarray) -> None:
        assert self.camera
        pins = self.spoil(pins)
        super()._play(pins)
        pixel_clocks = len(pins) - int(np.argmax(pins[::-1] & HREF))
        number = self.frames[-1].number + 1 if self.frames else 0
        self.frames.append(SentFrame(number, self.seconds, self.seconds + pixel_clocks / self.camera.clock_hz))
