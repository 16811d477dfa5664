"""Halves a frame's height, and writes it to a slot."""

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.camera import CameraSizes
from hdl.camera.framer import pairs
from hdl.camera.orienter import Orienter
from hdl.control.ports import ORIENTATION
from hdl.fifo import Fifo
from hdl.pipeline import delay, register
from hdl.ports import MEMORY_PORT
from hdl.ram import Ram

_CONTROL = wiring.Signature(
    {
        "restart": Out(1),
        "enable": Out(1),
        "slot": Out(frame_store.SLOT_BITS),
        "orientation": Out(ORIENTATION),
        "complete": In(1),
    }
)


class Writer(wiring.Component):
    """Averages the sums of two lines into one row of pixels, and writes the row to the frame's slot.

    A row is queued while it arrives and written in bursts during the next line, which disturbs the detector least.

    Ports:
        pairs: From the framer.
        control.restart: High for a clock at each frame's start. What is left of the last frame is forgotten.
        control.enable, control.slot: Whether and where the frame is stored. They change only with `restart`.
        control.orientation: Likewise, how it is stored. Only a writer that `orients` heeds it.
        control.complete: High from two clocks after the frame's last word is taken, if none was lost.
        memory: Writes a word a clock during a burst.
    """

    def __init__(self, sizes: CameraSizes, *, orients: bool = False) -> None:
        self.sizes, self.orients = sizes, orients
        super().__init__(
            {
                "pairs": In(pairs(sizes)),
                "control": In(_CONTROL),
                "memory": Out(MEMORY_PORT),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizes, control, pair, request = self.sizes, self.control, self.pairs.payload, self.memory.request
        m.submodules.line = line = Ram(len(pair.luma), sizes.width, name="camera line")
        rows = Fifo(16, 1 << frame_store.row_words(sizes.width).bit_length(), name="camera rows")
        m.submodules.rows = ResetInserter(control.restart)(rows)

        lower = self.pairs.valid & pair.odd_line
        pixel = register(m, "pixel", line.read[0].data + pair.luma >> 2, shape=8)
        left = register(m, "left_pixel", pixel, enable=delay(m, "lower", lower))
        m.d.comb += [
            line.write.address.eq(pair.column),
            line.write.data.eq(pair.luma),
            line.write.enable.eq(self.pairs.valid & ~pair.odd_line & (pair.column < sizes.width)),
            line.read[0].address.eq(pair.column),
            rows.input.payload.eq(Cat(left, pixel)),
            rows.input.valid.eq(register(m, "word_valid", lower & pair.column[0] & control.enable, reset=True)),
        ]

        flowing = Signal()  # during even lines, and afterwards until the queue is empty
        written = Signal(range(sizes.words + 1))
        m.d.sync += [
            flowing.eq(~pair.odd_line | flowing & rows.output.valid),
            control.complete.eq(written == sizes.words),
        ]
        words = stream.Signature(16).create()
        m.d.comb += [
            words.valid.eq(rows.output.valid & flowing),
            words.payload.eq(rows.output.payload),
            rows.output.ready.eq(words.ready & flowing),
        ]
        placed, offset, word = words, written, words.payload
        if self.orients:
            m.submodules.orienter = orienter = Orienter(sizes)
            m.d.comb += [orienter.restart.eq(control.restart), orienter.orientation.eq(control.orientation)]
            wiring.connect(m, words, orienter.input)
            placed, offset, word = orienter.output, orienter.output.payload.offset, orienter.output.payload.word
        m.d.comb += [
            request.valid.eq(placed.valid),
            placed.ready.eq(request.ready),
            request.payload.address.eq(control.slot << frame_store.SLOT_ADDRESS_BITS | offset),
            request.payload.write.eq(1),
            request.payload.data.eq(word),
        ]
        with m.If(request.valid & request.ready):
            m.d.sync += written.eq(written + 1)
        with m.If(control.restart):
            m.d.sync += written.eq(0)
        return m
