"""From the camera's pins, in the pixel clock's domain, to samples in the system's."""

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from hdl.camera.ports import PIXEL_DOMAIN, VIDEO
from hdl.pipeline import delay, register
from hdl.ports import strobe

# What four pixel clocks held. `luma` is the sum of two pixels plus one, so that two lines' sum needs no rounding.
# `full` says that HREF was high on all four, and `empty` that it was high on none.
SAMPLE = data.StructLayout({"luma": 9, "full": 1, "empty": 1, "vsync": 1})
SAMPLES = strobe(SAMPLE)


class Sampler(wiring.Component):
    """Sums the luma of two pixels, which take four pixel clocks, and hands the sum to the system's clock.

    The groups of four are counted from each line's start, and go on between lines. A sample stands still for four
    pixel clocks while a toggling bit announces it, so the crossing needs no queue.

    Ports:
        video: The camera's pins, in the `pixel` domain.
        samples: One for every four pixel clocks, three or four system clocks after it is complete.
    """

    def __init__(self) -> None:
        super().__init__({"video": In(VIDEO), "samples": Out(SAMPLES)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pixel = m.d[PIXEL_DOMAIN]
        pins = Signal(VIDEO, reset_less=True)
        now = Signal(VIDEO, name="pins_d1", reset_less=True)
        growing = Signal(SAMPLE, name="partial_sample", reset_less=True)
        held = Signal(SAMPLE, name="held_sample", reset_less=True)
        phase = Signal(2, reset_less=True)
        toggle = Signal(reset_less=True)

        pixel += [pins.eq(self.video), now.eq(pins), phase.eq(phase + 1)]
        with m.If(pins.href & ~now.href):
            pixel += phase.eq(0)
        full, empty = growing.full & now.href, growing.empty & ~now.href
        pixel += [growing.full.eq(full), growing.empty.eq(empty)]
        with m.Switch(phase):
            with m.Case(0):
                pixel += [growing.luma.eq(now.data + 1), growing.full.eq(now.href), growing.empty.eq(~now.href)]
            with m.Case(2):
                pixel += growing.luma.eq(growing.luma + now.data)
            with m.Case(3):
                pixel += [held.luma.eq(growing.luma), held.full.eq(full), held.empty.eq(empty)]
                pixel += [held.vsync.eq(now.vsync), toggle.eq(~toggle)]

        crossed = Signal()
        m.submodules.crossing = FFSynchronizer(toggle, crossed)
        fresh = crossed ^ delay(m, "crossed", crossed)
        m.d.comb += [
            self.samples.valid.eq(register(m, "sample_valid", fresh)),
            self.samples.payload.eq(register(m, "sample", held, enable=fresh)),
        ]
        return m
