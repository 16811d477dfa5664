"""Reads the rows of the frame that each row of a strip is interpolated from."""

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.haar.levels import POSITION_FRACTION_BITS, WEIGHT_BITS
from hdl.fifo import Fifo
from hdl.haar.layouts import CURRENT_STRIP, JOB, ROW
from hdl.pipeline import register
from hdl.ports import MEMORY_PORT

# One row of the frame. If it is `lower`, it is blended by `weight` with the one before it into `row` of the strip.
SOURCE_ROW = data.StructLayout({"lower": 1, "weight": WEIGHT_BITS, "row": ROW})

_QUEUE_WORDS = 256


class RowReader(wiring.Component):
    """Fetches the upper and the lower source row of each row of a strip.

    The scaler keeps the source row that it had last, so the upper one is left out when it is that row.

    job, strip: what is being scanned.
    rows: the rows to make. One is taken when its lower source row begins.
    sources: one or two for each row, each offered before its words are requested.
    words: `strip.record.words` for each source row, with two pixels in each, through a queue.
    memory: reads the frame, a word a clock, with four clocks between rows.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "job": In(JOB),
                "strip": In(CURRENT_STRIP),
                "rows": In(stream.Signature(ROW)),
                "sources": Out(stream.Signature(SOURCE_ROW)),
                "words": Out(stream.Signature(16)),
                "memory": Out(MEMORY_PORT),
            }
        )

    def _queue_words(self, m: Module) -> Signal:
        """Queues the words that return, and says whether the queue has room for more to be requested."""
        m.submodules.queue = queue = Fifo(16, _QUEUE_WORDS, name="haar source words")
        m.d.comb += [  # through a register, since the memory can lie at the other end of the chip
            queue.input.valid.eq(register(m, "answered", self.memory.response.valid, reset=True)),
            queue.input.payload.eq(register(m, "frame_word", self.memory.response.payload)),
        ]
        wiring.connect(m, queue.output, wiring.flipped(self.words))
        requested = register(m, "requested", self.memory.request.valid & self.memory.request.ready, reset=True)
        consumed = register(m, "consumed", self.words.valid & self.words.ready, reset=True)
        outstanding = Signal(range(_QUEUE_WORDS + 1))  # words that are in flight or in the queue
        m.d.sync += outstanding.eq(outstanding + requested - consumed)
        return register(m, "has_room", outstanding < _QUEUE_WORDS * 3 // 4, reset=True)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        strip, request, source = self.strip.record, self.memory.request, self.sources.payload
        has_room = self._queue_words(m)

        y_position = Signal.like(strip.y_first, reset_less=True)  # of the next row, in the frame, with a fraction
        upper_y = y_position[POSITION_FRACTION_BITS:].as_signed()
        source_y = Signal.like(upper_y, reset_less=True)
        upper_is_kept = register(m, "upper_is_kept", source_y == upper_y)
        row_words = register(m, "row_words", self.job.row_words)
        row_start = register(m, "row_start", source_y * row_words, shape=frame_store.SLOT_ADDRESS_BITS)
        address = Signal(frame_store.SLOT_ADDRESS_BITS, reset_less=True)
        words_left = Signal.like(strip.words, reset_less=True)
        at_last_word = Signal()
        m.d.comb += request.payload.address.eq(Cat(address, self.job.slot))

        with m.If(self.sources.ready):
            m.d.sync += self.sources.valid.eq(0)
        with m.FSM():
            with m.State("WAIT"):
                with m.If(self.strip.start):
                    m.d.sync += y_position.eq(strip.y_first)
                with m.If(self.rows.valid & ~self.sources.valid):
                    # A strip's first row cancels out of every sum, so any row above it will do.
                    m.d.sync += source.lower.eq(upper_is_kept | self.rows.payload.first)
                    m.next = "CHOOSE"
            with m.State("CHOOSE"):
                m.d.comb += self.rows.ready.eq(source.lower)
                m.d.sync += [
                    source_y.eq(upper_y + source.lower),
                    source.weight.eq(y_position[POSITION_FRACTION_BITS - WEIGHT_BITS :]),
                    source.row.eq(self.rows.payload),
                    self.sources.valid.eq(1),
                ]
                m.next = "MULTIPLY"
            with m.State("MULTIPLY"):
                with m.If(source.lower):
                    m.d.sync += y_position.eq(y_position + strip.y_step)
                m.next = "ADDRESS"
            with m.State("ADDRESS"):
                m.d.sync += [
                    address.eq(row_start + strip.first_word),
                    words_left.eq(strip.words),
                    at_last_word.eq(strip.words <= 1),
                    request.valid.eq(has_room),
                ]
                m.next = "READ"
            with m.State("READ"):
                with m.If(~request.valid):
                    m.d.sync += request.valid.eq(has_room)
                with m.Elif(request.ready):
                    m.d.sync += [address.eq(address + 1), words_left.eq(words_left - 1)]
                    m.d.sync += [at_last_word.eq(words_left == 2), request.valid.eq(has_room & ~at_last_word)]
                    with m.If(at_last_word):
                        m.next = "WAIT"
        return m
