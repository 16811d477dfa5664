"""A small camera for the camera core's tests, in Amaranth's simulator and in cocotb."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from amaranth import Module
from amaranth.lib.wiring import In

from ffp import frame_store, ov7670
from ffp.camera import REPORT, SCCB_HZ, CameraSizes, halve, take_job
from hdl.camera import CameraCore
from hdl.camera.ports import VIDEO
from sim.chips.camera import CameraChip
from sim.testbenches.core_bench import CoreBench, CoreHarness

SMALL_SIZES = CameraSizes(width=6, height=3, timeout_bits=12)
CLOCK_HZ = 12 * SCCB_HZ  # as the core takes it to be, which keeps a transmission short


class CameraHarness(CoreHarness):
    """With the video pins, and the `pixel` domain."""

    def __init__(self) -> None:
        super().__init__(CameraCore(SMALL_SIZES, CLOCK_HZ), video=In(VIDEO.size))

    def elaborate(self, platform: Any) -> Module:
        m = super().elaborate(platform)
        m.d.comb += self.core.pins.video.eq(self.video)
        return m


class NoiseCamera(CameraChip):
    """Set up, with little blanking. `shown` is each frame's luma, and `spoil` may change a frame's pins."""

    line_blanking, sync_lines, leading_lines, trailing_lines = 9, 1, 1, 1

    def __init__(self, seed: int = 0) -> None:
        super().__init__(self._noise(np.random.default_rng(seed)), SMALL_SIZES)
        self.bus.registers |= ov7670.Settings().registers()
        self.shown: list[np.ndarray] = []
        self.spoil: Callable[[int, np.ndarray], np.ndarray] = lambda _, pins: pins

    def _noise(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        while True:
            luma = rng.integers(256, size=self.size[::-1], dtype=np.uint8)
            luma[:2, :2], luma[-2:, -2:] = 255, 0
            self.shown.append(luma)
            yield luma

    def pins(self) -> Iterator[int]:
        while True:
            frame = self.next_frame()
            yield from self.spoil(len(self.shown) - 1, frame).tolist()


async def take(bench: CoreBench, next_slot: int) -> dict[str, int]:
    return REPORT.from_bytes((await bench.run(take_job(next_slot), limit=20_000))[0])


def holds(bench: CoreBench, slot: int, luma: np.ndarray) -> bool:
    expected = frame_store.grey_plane(halve(luma))
    return bench.memory[frame_store.slot_address(slot) :][: len(expected) // 2].tobytes() == expected
