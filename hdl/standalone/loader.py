"""Stores a packet of pixels as the cores expect a frame, and checks its length."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdl.pipeline import register
from hdl.standalone.memories import FRAME_WRITE
from hdl.standalone.packets import Status, packet_beat

LOADER_CONTROL = wiring.Signature({"start": Out(1), "done": In(1), "status": In(Status)})


def _countdown(m: Module, name: str, length: int, step: Value, restart: Value) -> Value:
    """High during every `length`th step. The counter runs down to -1, so that its sign bit saves a comparison."""
    left = Signal(range(-1, length), name=name, reset_less=True)
    with m.If(restart | step):
        m.d.sync += left.eq(Mux(restart | left[-1], length - 2, left - 1))
    return left[-1]


class FrameLoader(wiring.Component):
    """Writes one packet of pixels to the frame memory, and says whether it had the length of a frame.

    Pixels of 8 bits are stored in pairs, and each of the `rows` starts on a new word.

    Ports:
        control.start: A pulse opens `pixels` from the next clock on.
        pixels: Takes a pixel a clock, up to and including the one with `last`, however many that is.
        frame: Writes each word `latency` clocks after its last pixel was taken. Pixels beyond the frame are dropped.
        control.done: Pulses `latency` clocks after the packet's last pixel. `control.status` is valid on that clock.
    """

    latency = 2

    def __init__(self, pixel_bits: int, columns: int, rows: int) -> None:
        self.pixel_bits, self.columns, self.rows = pixel_bits, columns, rows
        pixels = stream.Signature(packet_beat(pixel_bits))
        super().__init__({"control": In(LOADER_CONTROL), "pixels": In(pixels), "frame": Out(FRAME_WRITE)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        start, taken = self.control.start, self.pixels.valid & self.pixels.ready
        m.d.sync += self.pixels.ready.eq(start | self.pixels.ready & ~(taken & self.pixels.payload.last))

        # The first clock registers the pixel.
        pixel_valid = register(m, "pixel_valid", taken, reset=True)
        pixel = register(m, "pixel", self.pixels.payload)

        # The second counts it, and writes the word that it completes.
        ends_frame = _countdown(m, "pixels_left", self.columns * self.rows, pixel_valid, start)
        frame_full = Signal()
        m.d.sync += [
            frame_full.eq(~start & (frame_full | pixel_valid & ends_frame)),
            self.control.done.eq(pixel_valid & pixel.last),
            self.control.status.eq(Mux(frame_full, Status.LONG, Mux(ends_frame, Status.OK, Status.SHORT))),
        ]
        word, ends_word = (pixel.data, Const(1)) if self.pixel_bits == 16 else self._pair(m, pixel_valid, pixel.data)
        address = Signal.like(self.frame.payload.address, reset_less=True)
        m.d.sync += [
            self.frame.valid.eq(pixel_valid & ends_word & ~frame_full),
            address.eq(Mux(start, 0, address + self.frame.valid)),
        ]
        m.d.comb += [self.frame.payload.address.eq(address), self.frame.payload.word.eq(register(m, "word", word))]
        return m

    def _pair(self, m: Module, valid: Value, pixel: Value) -> tuple[Value, Value]:
        """The word that holds `pixel`, and whether that word is now complete."""
        is_second = Signal()
        first_pixel = register(m, "first_pixel", pixel, enable=valid)
        ends_word = is_second
        if self.columns % 2:
            ends_word |= _countdown(m, "columns_left", self.columns, valid, self.control.start)
        with m.If(valid):
            m.d.sync += is_second.eq(~ends_word)
        with m.If(self.control.start):
            m.d.sync += is_second.eq(0)
        return Cat(Mux(is_second, first_pixel, pixel), pixel), ends_word
