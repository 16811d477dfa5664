"""The scaler's vertical half: reads the source rows that each row of a strip needs."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.haar.levels import POSITION_FRACTION_BITS, WEIGHT_BITS
from hdl.fifo import Fifo
from hdl.haar.layouts import JOB, ROW, STRIP
from hdl.pipeline import delayed, narrowed
from hdl.ports import MEMORY_PORT

# One source row. If it is `lower`, it blends with the row before it into a row of the strip.
SOURCE_ROW = data.StructLayout({"lower": 1, "weight": WEIGHT_BITS, "row": ROW})

_QUEUE_WORDS = 256


class RowReader(wiring.Component):
    """For each of `rows`, gives one or two `sources`, each with `strip.words` words. A row read last is not reread."""

    def __init__(self) -> None:
        super().__init__(
            {
                "job": In(JOB),
                "strip": In(STRIP),
                "start": In(1),
                "rows": In(stream.Signature(ROW)),
                "sources": Out(stream.Signature(SOURCE_ROW)),
                "words": Out(stream.Signature(16)),
                "memory": Out(MEMORY_PORT),
            }
        )

    def _queue(self, m: Module) -> Signal:
        """Queues the words that return, and says whether more may be asked for."""
        m.submodules.queue = queue = Fifo(16, _QUEUE_WORDS, name="haar source words")
        m.d.comb += [
            queue.input.valid.eq(self.memory.response.valid),
            queue.input.payload.eq(self.memory.response.payload),
        ]
        wiring.connect(m, queue.output, wiring.flipped(self.words))
        asked = delayed(m, self.memory.request.valid & self.memory.request.ready, reset=True)
        taken = delayed(m, self.words.valid & self.words.ready, reset=True)
        owed = Signal(range(_QUEUE_WORDS + 1))
        m.d.sync += owed.eq(owed + asked - taken)
        return delayed(m, owed < _QUEUE_WORDS * 3 // 4, reset=True)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        strip, request, source = self.strip, self.memory.request, self.sources.payload
        room = self._queue(m)

        position = Signal.like(strip.y_first, reset_less=True)
        upper = position[POSITION_FRACTION_BITS:].as_signed()
        source_y = Signal.like(upper, reset_less=True)
        upper_is_held = delayed(m, source_y == upper)
        row_start = narrowed(m, source_y * delayed(m, self.job.row_words), frame_store.SLOT_ADDRESS_BITS)
        address = Signal(frame_store.SLOT_ADDRESS_BITS, reset_less=True)
        left, last = Signal.like(strip.words, reset_less=True), Signal()
        m.d.comb += request.payload.address.eq(Cat(address, self.job.slot))

        with m.If(self.sources.ready):
            m.d.sync += self.sources.valid.eq(0)
        with m.FSM():
            with m.State("WAIT"):
                with m.If(self.start):
                    m.d.sync += position.eq(strip.y_first)
                with m.If(self.rows.valid & ~self.sources.valid):
                    # A strip's first row cancels out of every sum, so any row above it will do.
                    m.d.sync += source.lower.eq(upper_is_held | self.rows.payload.first)
                    m.next = "CHOOSE"
            with m.State("CHOOSE"):
                m.d.comb += self.rows.ready.eq(source.lower)
                m.d.sync += [
                    source_y.eq(upper + source.lower),
                    source.weight.eq(position[POSITION_FRACTION_BITS - WEIGHT_BITS :]),
                    source.row.eq(self.rows.payload),
                    self.sources.valid.eq(1),
                ]
                m.next = "MULTIPLY"
            with m.State("MULTIPLY"):
                with m.If(source.lower):
                    m.d.sync += position.eq(position + strip.y_step)
                m.next = "ADDRESS"
            with m.State("ADDRESS"):
                m.d.sync += [
                    address.eq(row_start + strip.first_word),
                    left.eq(strip.words),
                    last.eq(strip.words <= 1),
                    request.valid.eq(room),
                ]
                m.next = "READ"
            with m.State("READ"):
                with m.If(~request.valid):
                    m.d.sync += request.valid.eq(room)
                with m.Elif(request.ready):
                    m.d.sync += [address.eq(address + 1), left.eq(left - 1), last.eq(left == 2)]
                    m.d.sync += request.valid.eq(room & ~last)
                    with m.If(last):
                        m.next = "WAIT"
        return m
