"""The virtual board: the compiled gateware and its SDRAM, behind the interface of a serial port."""

import ctypes
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from ffp import wire
from ffp.errors import FfpError
from ffp.frame_store import ADDRESS_BITS
from ffp.gateware import GatewareSpec
from ffp.progress import waiting
from ffp.sdram import POWER_UP_REFRESHES, SdramSpec
from hdl.design import Design
from hdl.system import LEDS, System
from hdl.top import Top
from sim.board.compiler import compiled_library
from sim.board.harness import Harness
from sim.board.probe import Recording, Signals
from sim.chips import flash, sdram
from sim.chips.camera import CameraChip

_SLICE_CLOCKS = 100_000  # between returns to Python, which only then sees Ctrl-C
_QUIET_CLOCKS = 4 * wire.QUEUE_BYTES  # longer than any request is silent, unless it waits for a job
_RESET_CLOCKS = 8  # enough to flush the I/O registers, and any read that the SDRAM has begun


class _Run(ctypes.Structure):
    _fields_ = (
        ("input", ctypes.c_char_p),
        ("output", ctypes.c_void_p),
        ("video", ctypes.c_void_p),
        ("flash", ctypes.c_void_p),
        *((name, ctypes.c_uint64) for name in ("input_size", "output_room", "clock_limit", "quiet_limit")),
        *((name, ctypes.c_uint64) for name in ("reset", "divisor")),
        *((name, ctypes.c_uint64) for name in ("taken", "given", "clocks", "quiet", "violation", "leds")),
        *((name, ctypes.c_uint64) for name in ("video_size", "played", "pixel_step", "pixel_phase")),
        *((name, ctypes.c_uint64) for name in ("sccb", "camera_pulls")),
        *((name, ctypes.c_uint64) for name in ("flash_start", "flash_size", "flash_violation")),
        *((name, ctypes.c_uint64) for name in ("to_sensor", "from_sensor")),
        *((name, ctypes.c_uint64) for name in ("monitor_step", "monitor_phase", "monitor_mask", "monitored")),
        ("monitor", ctypes.c_void_p),
        ("probe", ctypes.c_void_p),
        ("recording", ctypes.c_void_p),
    )


class VirtualBoard:
    """Time passes only in `read`, and `clocks` counts it.

    `make` gives the design, which `spec` and `variant` together must identify. A `System` has no baud rate. A `Top`,
    which needs `baud`, spends most of its clocks on the UART's bits, so it is for testing the link. A build
    with the camera core has `camera` on its pins, or nothing while that is None.
    """

    def __init__(
        self,
        spec: GatewareSpec,
        make: Callable[[], System | Top],
        *,
        variant: str = "",
        baud: int | None = None,
        lateness: int = 0,
    ) -> None:
        key = repr((spec, variant, baud is None, lateness))
        self._harness = lambda: Harness(make(), lateness)
        self._path = compiled_library(key, self._harness)
        library = ctypes.CDLL(str(self._path))
        library.board_new.restype = ctypes.c_void_p
        self._library, self._board = library, ctypes.c_void_p(library.board_new(1 << ADDRESS_BITS))
        self._delete = weakref.finalize(self, library.board_delete, self._board)
        self._output = ctypes.create_string_buffer(wire.QUEUE_BYTES)
        self._input = bytearray()
        self._run = _Run(output=ctypes.addressof(self._output), output_room=len(self._output))
        self.spec, self.baud, self.clocks = spec, baud, 0
        self.camera: CameraChip | None = None
        self._recording: Recording | None = None
        self._power_up()

    def _power_up(self) -> None:
        self.reset()

    @classmethod
    def of(cls, design: Design) -> "VirtualBoard":
        return cls(design.spec, design.system)

    @property
    def leds(self) -> set[str]:
        """Those that are lit."""
        return {name for bit, name in enumerate(LEDS) if self._run.leds >> bit & 1}

    def reset(self) -> None:
        """Press the reset button, and wait until the SDRAM is ready. The memories keep their content."""
        self._press_reset()
        clocks = (self.spec.sdram or SdramSpec()).clocks(self.spec.clock_hz)
        self.wait(clocks.power_up + (POWER_UP_REFRESHES + 2) * clocks.refi)

    def _press_reset(self) -> None:
        self.drop_input()
        self._run.reset = True
        self._advance(_RESET_CLOCKS)
        self._run.reset = False

    def drop_input(self) -> None:
        """Forget the bytes that the board has not taken yet, as when a host is killed."""
        self._input.clear()

    def wait(self, clocks: int) -> bytes:
        """Let exactly this many clocks pass, and return what the board sent."""
        end, sent = self.clocks + clocks, b""
        while self.clocks < end:
            sent += self._advance(end - self.clocks)
        return sent

    def write(self, content: bytes) -> None:
        self._input += content

    def read(self, timeout: float) -> bytes:
        """The next reply. If the board has nothing left to do, there is no need to wait for `timeout`."""
        quiet_limit = _QUIET_CLOCKS + (30 * self.spec.start_divisor if self.baud else 0)
        self._run.quiet, sent = 0, b""
        while not sent and self._run.quiet < quiet_limit:
            sent = self._advance(_SLICE_CLOCKS, quiet_limit)
        return sent

    def work(self, clocks: int) -> tuple[bytes, bool]:
        """Run to the end of a reply, for at most `clocks`. Gives what was sent, and whether nothing is left to do."""
        self._run.quiet = 0 if self._input else self._run.quiet
        return self._advance(clocks, _QUIET_CLOCKS), self._run.quiet >= _QUIET_CLOCKS

    def signals(self, *patterns: str) -> list[str]:
        """The names of the signals that `record` would take for these patterns, or of all."""
        return self._signals.names(patterns or ["*"])

    @contextmanager
    def record(
        self, *patterns: str, trigger: str | None = None, start: int = 0, clocks: int = 1000
    ) -> Iterator[Recording]:
        """Records signals while the block runs. The recording's `waveform` is ready after it, even after an error.

        The span of `clocks` begins `start` clocks into the block or, with the name of a `trigger` signal, that long
        after the first clock on which it is not zero.
        """
        if self._recording:
            raise FfpError("the virtual board is already recording")
        recording = Recording(self._signals, patterns, trigger, start, clocks)
        self._recording, self._run.probe, self._run.recording = recording, recording.callback, recording.address
        try:
            yield recording
        finally:
            self._end_recording()

    @cached_property
    def _signals(self) -> Signals:
        with waiting("Naming the virtual board's signals"):
            return Signals(self._harness(), self._path)

    def _end_recording(self) -> None:
        recording, self._recording, self._run.probe = self._recording, None, None
        if recording:
            recording.finish(self.clocks, self.spec.clock_hz)

    def close(self) -> None:
        self._delete()

    def _advance(self, clocks: int, quiet_limit: int = 1 << 63) -> bytes:
        if not self._delete.alive:
            raise FfpError("the virtual board has been closed")
        run, offered = self._run, bytes(self._input[: 2 * wire.QUEUE_BYTES])
        # Stop before the offered bytes can run out, unless they are the last.
        run.clock_limit = min(clocks, 2 * len(offered)) if len(offered) < len(self._input) else clocks
        run.input, run.input_size, run.quiet_limit = offered, len(offered), quiet_limit
        run.divisor = wire.divisor(self.spec.clock_hz, self.baud) if self.baud else 0
        self._play_camera()
        sccb = run.sccb
        self._library.board_run(self._board, ctypes.byref(run))
        del self._input[: run.taken]
        self.clocks += run.clocks
        if self._recording and self._recording.full:
            self._end_recording()
        if self.camera and run.sccb != sccb:
            self.camera.bus.drive(not run.sccb & 1, not run.sccb & 2, self.clocks / self.spec.clock_hz)
        for chip, rules, broken in (("SDRAM", sdram.Rule, run.violation), ("flash", flash.Rule, run.flash_violation)):
            if broken and not run.reset:
                raise FfpError(f"the gateware broke the {chip}'s rule {rules(broken).name} at clock {self.clocks}")
        return self._output.raw[: run.given]

    def _play_camera(self) -> None:
        run, camera = self._run, self.camera
        run.pixel_step = round(camera.clock_hz / self.spec.clock_hz * 2**32) if camera else 0
        run.camera_pulls = bool(camera and camera.bus.pulling)
        if camera and run.played == run.video_size:
            self._play(camera.next_frame())

    def _play(self, pins: np.ndarray) -> None:
        self._video = pins  # kept, since the shim reads it in place
        self._run.video, self._run.video_size, self._run.played = pins.ctypes.data, len(pins), 0
