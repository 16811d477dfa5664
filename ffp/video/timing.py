"""The raster that a monitor is sent."""

from dataclasses import dataclass

SOCKETS = ("dvi", "vga")
PIXEL_CLOCK_HZ = 25_000_000  # a board may use up to 25.2 MHz


@dataclass(frozen=True, kw_only=True)
class Axis:
    """The parts of a line in pixels, or of a frame in lines, in the order in which they are sent."""

    sync: int
    back_porch: int
    active: int
    front_porch: int

    @property
    def start(self) -> int:
        return self.sync + self.back_porch

    @property
    def end(self) -> int:
        return self.start + self.active

    @property
    def total(self) -> int:
        return self.end + self.front_porch


@dataclass(frozen=True, kw_only=True)
class Timing:
    """By default VESA's 640x480 at 60 Hz. Both syncs are low while active, and they fall together."""

    across: Axis = Axis(sync=96, back_porch=48, active=640, front_porch=16)
    down: Axis = Axis(sync=2, back_porch=33, active=480, front_porch=10)

    @property
    def frame_clocks(self) -> int:
        return self.across.total * self.down.total
