"""Sends a layer's outputs to the SDRAM while the lanes work on."""

from amaranth import Cat, Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from hdl.fifo import Fifo
from hdl.network.ports import STORED_WORD
from hdl.pipeline import delay, register
from hdl.ports import MEMORY_PORT

_DEPTH = 256  # one RAM block


class Storer(wiring.Component):
    """A queue of words, each with its place among the maps of `slot`.

    Ports:
        slot: steady during a job.
        words: cannot be stalled.
        room: falls when the queue is half full. The other half takes what is then on its way through the lanes.
        busy: high from two clocks after a word comes until the memory has taken the last.
        memory: writes the words, in order.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "slot": In(frame_store.SLOT_BITS),
                "words": In(stream.Signature(STORED_WORD, always_ready=True)),
                "room": Out(1),
                "busy": Out(1),
                "memory": Out(MEMORY_PORT),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.queue = queue = Fifo(STORED_WORD, _DEPTH, name="network_stores")
        request, oldest = self.memory.request, queue.output.payload

        # A word that has left the queue's RAM takes a clock to reach its output.
        queued = queue.level.any()
        busy = register(m, "holds_words", queued | delay(m, "queued", queued) | request.valid, reset=True)
        m.d.comb += [
            queue.input.valid.eq(self.words.valid),
            queue.input.payload.eq(self.words.payload),
            self.room.eq(~queue.level[-2]),
            self.busy.eq(busy),
            request.valid.eq(queue.output.valid),
            request.payload.address.eq(Cat(oldest.offset, 1, self.slot)),
            request.payload.write.eq(1),
            request.payload.data.eq(oldest.word),
            queue.output.ready.eq(request.ready),
        ]
        return m
