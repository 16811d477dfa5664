"""From dots to the levels or the symbols on a monitor's cable."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.video.screen import COLOURS, VGA_BITS
from hdl.pipeline import register
from hdl.video.ports import DOT_LAYOUT, VIDEO_PINS
from hdl.video.tmds import TmdsEncoder


class Output(wiring.Component):
    """It runs on the pixel clock.

    Ports:
        dot: Has no grey and no ink outside the picture, where a VGA monitor measures its black.
        pins: See VIDEO_PINS. They follow `dot` by a fixed number of clocks.
    """

    def __init__(self, socket: str) -> None:
        self.socket = socket
        super().__init__({"dot": In(DOT_LAYOUT), "pins": Out(VIDEO_PINS[socket])})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        dot, pins = self.dot, self.pins
        red, green, blue = colours = [Signal(8, name=name) for name in ("red", "green", "blue")]
        m.d.sync += [colour.eq(dot.grey) for colour in colours]
        for ink, rgb in COLOURS.items():
            with m.If(dot.ink == ink):
                m.d.sync += [colour.eq(level) for colour, level in zip(colours, rgb, strict=True)]
        syncs_n = register(m, "syncs_n", ~Cat(dot.hsync, dot.vsync))
        if self.socket == "vga":
            levels = (colour[-VGA_BITS:].replicate(8 // VGA_BITS) for colour in colours)
            m.d.comb += Cat(pins.red, pins.green, pins.blue, pins.hsync_n, pins.vsync_n).eq(Cat(*levels, syncs_n))
            return m

        active = register(m, "active", dot.active)
        for channel, colour in enumerate((blue, green, red)):
            m.submodules[f"channel{channel}"] = encoder = TmdsEncoder()
            m.d.comb += [
                encoder.active.eq(active),
                encoder.byte.eq(colour),
                encoder.control.eq(0 if channel else syncs_n),
                pins.symbols[channel].eq(encoder.symbol),
            ]
        return m
