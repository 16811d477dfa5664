"""A model of an OV7670: its control bus, and its pins on every pixel clock. Each simulator only plays them."""

from collections.abc import Iterator

import cv2
import numpy as np

from ffp import ov7670
from ffp.camera import PHASE_BITS, CameraSizes, halve
from ffp.errors import FfpError
from ffp.ov7670 import Register

HREF, VSYNC = 1 << 8, 1 << 9  # above the data, as in hdl.camera.ports.VIDEO

_AFTER_RESET: dict[int, int] = {
    Register.PID: 0x76,
    Register.VER: 0x73,
    Register.CLKRC: 0x80,
    Register.COM8: 0x8F,
    Register.TSLB: 0x0D,
    Register.MVFP: 0x01,
}
_LEAST_LOW_SECONDS, _LEAST_HIGH_SECONDS, _REST_SECONDS = 1.3e-6, 0.6e-6, 1e-3
_SCENE_LINES = 153  # the exposure that shows the scene as it is
_BARS = [(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1), (0, 0, 0)]


class ControlBus:
    """The camera's side of SCCB. It raises an error at the first broken rule of timing."""

    def __init__(self) -> None:
        self.registers = dict(_AFTER_RESET)
        self.pulling = False  # the data line low
        self._clock = self._data = True
        self._bits: list[int] | None = None  # since the start; None between transmissions
        self._pointer = 0
        self._changed = self._rested = self._awake = 0.0  # times; during a reset it hears nothing

    def drive(self, clock: bool, data: bool, seconds: float) -> None:
        """The master's two lines, whenever one changes."""
        before, line = self._data and not self.pulling, data and not self.pulling
        if clock != self._clock:
            _require(seconds >= self._changed + (_LEAST_LOW_SECONDS if clock else _LEAST_HIGH_SECONDS), "its clock")
            self._changed = seconds
            if self._bits is not None and clock:
                self._bits.append(line)
            elif self._bits is not None:
                self.pulling = self._pulls_next(self._bits)
        elif clock and before and not line:
            _require(seconds >= self._rested, "the rest after a write")
            self._bits = [] if seconds >= self._awake else None
        elif clock and line and not before and self._bits is not None:
            self._act(_bytes_of(self._bits), seconds)
            self._bits = None
        self._clock, self._data = clock, data

    def _pulls_next(self, bits: list[int]) -> bool:
        phase, bit = divmod(len(bits), PHASE_BITS)
        address = _bytes_of([*bits, 0])[:1]
        if address == [ov7670.READ_ADDRESS] and phase == 1:
            return bit < 8 and not self.registers.get(self._pointer, 0) >> 7 - bit & 1
        return bit == 8 and address in ([ov7670.WRITE_ADDRESS], [ov7670.READ_ADDRESS])

    def _act(self, phases: list[int], seconds: float) -> None:
        match phases:
            case [ov7670.WRITE_ADDRESS, register]:
                self._pointer = register
            case [ov7670.WRITE_ADDRESS, Register.COM7, value] if value & ov7670.SOFT_RESET:
                self.reset()
                self._awake = seconds + ov7670.RESET_SECONDS
            case [ov7670.WRITE_ADDRESS, register, value]:
                self.registers[register], self._rested = value, seconds + _REST_SECONDS

    def reset(self) -> None:
        self.registers = dict(_AFTER_RESET)


def _bytes_of(bits: list[int]) -> list[int]:
    phases = np.reshape(bits[: len(bits) // PHASE_BITS * PHASE_BITS], (-1, PHASE_BITS)).astype(np.uint8)
    return np.packbits(phases[:, :8]).tolist()


def _require(kept: bool, what: str) -> None:
    if not kept:
        raise FfpError(f"the gateware broke the timing of the camera's control bus: {what}")


class CameraChip:
    """Shows the next of `scene`, RGB or grey, in each frame. A picture of another shape gets grey borders.

    It follows the registers for the clock, byte order, mirror, flip, exposure and colour bars, and no others.
    """

    line_blanking, sync_lines = ov7670.LINE_BLANKING, ov7670.SYNC_LINES
    leading_lines, trailing_lines = ov7670.LEADING_LINES, ov7670.TRAILING_LINES

    def __init__(self, scene: Iterator[np.ndarray], sizes: CameraSizes) -> None:
        self.scene, self.size, self.bus = scene, (2 * sizes.width, 2 * sizes.height), ControlBus()

    @property
    def clock_hz(self) -> float:
        return ov7670.CLOCK_HZ / (1 if self._has(Register.CLKRC, ov7670.DIRECT_CLOCK) else 2)

    @property
    def sends_luma_first(self) -> bool:
        """It does once it has been set up."""
        return not self._has(Register.TSLB, ov7670.CHROMA_FIRST)

    def next_frame(self) -> np.ndarray:
        """The pins on each pixel clock, from the rise of VSYNC."""
        (width, height), top = self.size, self.sync_lines + self.leading_lines
        luma, red, blue = cv2.split(cv2.cvtColor(self._picture(), cv2.COLOR_RGB2YCrCb))
        chroma = np.where(np.arange(width) % 2, np.roll(red, 1, axis=1), blue)
        planes = (luma, chroma) if self.sends_luma_first else (chroma, luma)
        pins = np.zeros((top + height + self.trailing_lines, 2 * width + self.line_blanking), np.uint16)
        pins[: self.sync_lines] = VSYNC
        pins[top : top + height, : 2 * width] = np.dstack(planes).reshape(height, -1).astype(np.uint16) | HREF
        return pins.ravel()

    def _has(self, register: int, bit: int) -> bool:
        return bool(self.bus.registers.get(register, 0) & bit)

    def _picture(self) -> np.ndarray:
        picture = fitted(next(self.scene), self.size)
        if self._has(Register.SCALING_YSC, ov7670.COLOUR_BARS):
            return cv2.resize(255 * np.array([_BARS], np.uint8), self.size, interpolation=cv2.INTER_NEAREST)
        if not self._has(Register.COM8, ov7670.AUTO_EXPOSURE):
            low, middle, high = (self.bus.registers.get(at, 0) for at in (Register.COM1, Register.AECH, Register.AECHH))
            picture = cv2.convertScaleAbs(picture, alpha=((high & 0x3F) << 10 | middle << 2 | low & 3) / _SCENE_LINES)
        down, across = (-1 if self._has(Register.MVFP, bit) else 1 for bit in (ov7670.FLIP, ov7670.MIRROR))
        return picture[::down, ::across]


def stored_frame(picture: np.ndarray, sizes: CameraSizes) -> np.ndarray:
    """The grey frame that the camera core stores when a camera that has been set up sees `picture`."""
    return halve(cv2.cvtColor(fitted(picture, (2 * sizes.width, 2 * sizes.height)), cv2.COLOR_RGB2YCrCb)[..., 0])


def fitted(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """As RGB, whole and centred in `size`."""
    picture = picture if picture.ndim == 3 else np.dstack([picture] * 3)
    scale = min(size[0] / picture.shape[1], size[1] / picture.shape[0])
    width, height = (max(1, round(side * scale)) for side in picture.shape[1::-1])
    # Repeating each pixel makes a picture of the stored frame's size reach the frame store unchanged.
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_NEAREST if scale == 2 else cv2.INTER_LINEAR
    picture = cv2.resize(picture, (width, height), interpolation=method)
    borders = [(spare // 2, spare - spare // 2) for spare in (size[1] - height, size[0] - width)]
    return np.pad(picture, [*borders, (0, 0)], constant_values=128)
