"""The on-chip cache of the cascade: a ring buffer that is filled ahead from SDRAM."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.haar import program
from hdl.pipeline import register
from hdl.ports import MEMORY_PORT
from hdl.ram import Ram

SPARE_ENTRIES = 8  # a stage must be this much smaller than the ring, whose level is known only some clocks late


class EntryRing(wiring.Component):
    """Fetches the cascade's entries in order, as far ahead as there is room. Entry `n` goes to address `n % depth`.

    memory: reads the cascade, two words for each entry.
    fetch.keep: the oldest entry that must not be overwritten, modulo twice the depth.
    fetch.stop: no read is requested from the next clock on.
    fetch.idle: `stop` is high and no read is in flight.
    fetch.seek, fetch.first: while idle, a pulse that makes `first` the next entry to be fetched.
    fetch.arrived: a pulse for each entry, from which clock on it can be read.
    read: `word` follows `address` by one clock, and holds while `enable` is low.
    """

    def __init__(self, depth: int) -> None:
        self.depth = depth
        fetch = wiring.Signature(
            {
                "keep": Out(range(2 * depth)),
                "stop": Out(1),
                "idle": In(1),
                "seek": Out(1),
                "first": Out(program.ENTRY_INDEX_BITS),
                "arrived": In(1),
            }
        )
        read = wiring.Signature({"address": Out(range(depth)), "enable": Out(1), "word": In(32)})
        super().__init__({"memory": Out(MEMORY_PORT), "fetch": In(fetch), "read": In(read)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(32, self.depth, name="haar cascade ring", latency=1)
        fetch, request, response = self.fetch, self.memory.request, self.memory.response
        next_request = Signal(program.ENTRY_INDEX_BITS + 1)  # both count 16-bit words from the cascade's start
        next_response = Signal(len(fetch.keep) + 1)
        level = register(m, "level", next_request[1:] - fetch.keep, shape=len(fetch.keep))
        has_room = register(m, "has_room", level < self.depth - SPARE_ENTRIES // 2)

        m.d.comb += request.payload.address.eq(frame_store.CASCADE_ADDRESS | next_request)
        with m.If(~request.valid | request.ready):
            m.d.sync += request.valid.eq(has_room & ~fetch.stop)
        with m.If(request.valid & request.ready):
            m.d.sync += next_request.eq(next_request + 1)
        with m.If(response.valid):
            m.d.sync += next_response.eq(next_response + 1)
        with m.If(fetch.seek):
            m.d.sync += [next_request.eq(fetch.first << 1), next_response.eq(fetch.first << 1)]
        m.d.sync += [
            fetch.idle.eq(fetch.stop & ~request.valid & (next_request[: len(next_response)] == next_response)),
            fetch.arrived.eq(ram.write.enable),
        ]

        low_half = register(m, "low_half", response.payload, enable=response.valid)
        m.d.comb += [
            ram.write.address.eq(next_response[1:]),
            ram.write.data.eq(Cat(low_half, response.payload)),
            ram.write.enable.eq(response.valid & next_response[0]),
            ram.read[0].address.eq(self.read.address),
            ram.read[0].enable.eq(self.read.enable),
            self.read.word.eq(ram.read[0].data),
        ]
        return m
