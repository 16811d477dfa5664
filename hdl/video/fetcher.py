"""Reads the picture from the frame store, some rows ahead of the monitor."""

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.video import Screen
from hdl.pipeline import register
from hdl.ports import MEMORY_PORT, strobe
from hdl.video.ports import RING_POSITION_BITS, RING_WORDS, VIEW

BURST_WORDS = 128
RING_WRITE = strobe(data.StructLayout({"address": range(RING_WORDS), "data": 16}))


class Fetcher(wiring.Component):
    """Keeps the ring full. It reads a little past the frame's end, which does no harm. A reset starts a frame.

    Ports:
        view: Steady between resets. Without a picture nothing is read.
        oldest: The first word that the monitor still needs, counted from the frame's start.
        memory: Asks for BURST_WORDS in a row, and then pauses for at least a clock.
        ring: Writes each word at its count from the frame's start.
    """

    def __init__(self, screen: Screen) -> None:
        self.frame_words = frame_store.row_words(screen.width) * screen.height
        super().__init__(
            {"view": In(VIEW), "oldest": In(RING_POSITION_BITS), "memory": Out(MEMORY_PORT), "ring": Out(RING_WRITE)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request, response = self.memory.request, self.memory.response
        asked = Signal(range(self.frame_words + 4 * RING_WORDS))
        burst_ends = Signal()
        # `lead` is a few words out of date, so the ring must have room for two bursts.
        lead = register(m, "lead", (asked - self.oldest)[:RING_POSITION_BITS].as_signed(), reset=True)
        has_room = register(m, "has_room", lead < RING_WORDS - 2 * BURST_WORDS)
        m.d.comb += request.payload.address.eq(self.view.slot << frame_store.SLOT_ADDRESS_BITS | asked)
        with m.If(~request.valid):
            m.d.sync += request.valid.eq(has_room & self.view.has_picture)
        with m.Elif(request.ready):
            m.d.sync += [
                asked.eq(asked + 1),
                burst_ends.eq(asked % BURST_WORDS == BURST_WORDS - 2),
                request.valid.eq(~burst_ends),
            ]

        answered = Signal(range(RING_WORDS))
        m.d.sync += self.ring.valid.eq(response.valid)
        m.d.comb += [
            self.ring.payload.address.eq(answered),
            self.ring.payload.data.eq(register(m, "word", response.payload)),
        ]
        with m.If(self.ring.valid):
            m.d.sync += answered.eq(answered + 1)
        return m
