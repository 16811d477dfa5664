"""From received bytes to a queue of requests that have passed their CRC."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.wire import ATTENTION_ZEROS, CRC_BYTES, QUEUE_BYTES
from hdl.link import crc
from hdl.link.ports import ARRIVING_BYTES, ARRIVING_PACKETS, PACKET_ITEM, PACKETS
from hdl.pipeline import delayed
from hdl.ram import Ram

_BLOCK_BITS = 5  # free space is counted in 32nds of the queue


class Unstuffer(wiring.Component):
    """Undoes COBS. Every zero ends a packet, whatever came before, so one fault spoils at most two packets.

    `attention` is high from the last of ATTENTION_ZEROS zeros in a row until another byte comes.
    """

    def __init__(self) -> None:
        super().__init__({"input": In(ARRIVING_BYTES), "output": Out(ARRIVING_PACKETS), "attention": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        valid = delayed(m, self.input.valid, reset=True)
        byte, zero = delayed(m, self.input.payload), delayed(m, self.input.payload == 0)
        left, zeros = Signal(8, reset_less=True), Signal(range(ATTENTION_ZEROS))
        at_count, zero_due = Signal(init=1), Signal()

        m.d.comb += self.output.payload.eq(delayed(m, Cat(Mux(at_count, 0, byte), zero)))
        m.d.sync += self.output.valid.eq(valid & (zero | ~at_count | zero_due))
        with m.If(valid & zero):
            m.d.sync += [at_count.eq(1), zero_due.eq(0), zeros.eq(zeros + 1)]
            with m.If(zeros == ATTENTION_ZEROS - 1):
                m.d.sync += self.attention.eq(1)
        with m.Elif(valid):
            m.d.sync += [zeros.eq(0), self.attention.eq(0)]
            with m.If(at_count):
                m.d.sync += [left.eq(byte), at_count.eq(byte == 1), zero_due.eq(byte != 0xFF)]
            with m.Else():
                m.d.sync += [left.eq(left - 1), at_count.eq(left == 2)]
        return m


class RequestQueue(wiring.Component):
    """A ring that shows its reader a packet only once the CRC has passed, and without that CRC.

    A packet that is damaged or runs out of room is replaced by an empty one, so that the host hears of it at once.
    `room` is low while waiting would keep a packet from running out of room.
    """

    def __init__(self) -> None:
        super().__init__({"input": In(ARRIVING_PACKETS), "output": Out(PACKETS), "room": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(PACKET_ITEM, QUEUE_BYTES, name="link_requests", latency=1)
        tail, committed, head = (Signal(range(QUEUE_BYTES), name=name) for name in ("tail", "committed", "head"))
        free_blocks = (head[-_BLOCK_BITS:] - tail[-_BLOCK_BITS:])[:_BLOCK_BITS]  # 0 means all of them
        m.d.comb += self.room.eq((free_blocks != 2) | (head == committed))
        self._fill(m, ram, tail, committed, full=delayed(m, free_blocks == 1))
        self._drain(m, ram, head, committed)
        return m

    def _fill(self, m: Module, ram: Ram, tail: Signal, committed: Signal, full: Signal) -> None:
        item, state = self.input.payload, Signal(32, init=crc.START)
        stored = Signal(CRC_BYTES)  # a one for each of the packet's first bytes
        overflowed, ended = Signal(), Signal()
        # The check has a clock to spare: a packet's end comes two clocks after its last byte, or later.
        good = delayed(m, state == crc.RESIDUE) & stored[-1] & ~overflowed
        store = self.input.valid & ~item.end & ~full
        judging = self.input.valid & item.end & stored[0]
        closing = delayed(m, judging, reset=True)
        m.d.comb += [
            ram.write.address.eq(tail),
            ram.write.data.eq(Cat(item.byte, closing)),
            ram.write.enable.eq(store | closing),
        ]

        m.d.sync += ended.eq(self.input.valid & item.end)
        with m.If(ended):
            m.d.sync += [state.eq(crc.START), stored.eq(0), overflowed.eq(0)]
        with m.Elif(self.input.valid & ~item.end):
            m.d.sync += [state.eq(state >> 8 ^ crc.crc_terms(state[:8] ^ item.byte)), overflowed.eq(overflowed | full)]
            with m.If(~full):
                m.d.sync += stored.eq(Cat(1, stored))

        # The end mark always takes the place of a stored byte, so it needs no room of its own.
        with m.If(judging):
            m.d.sync += tail.eq(Mux(good, tail - CRC_BYTES, committed))
        with m.Elif(store | closing):
            m.d.sync += tail.eq(tail + 1)
        with m.If(delayed(m, closing, reset=True)):
            m.d.sync += committed.eq(tail)

    def _drain(self, m: Module, ram: Ram, head: Signal, committed: Signal) -> None:
        """An item every other clock, which gives the comparison of the pointers a clock to itself."""
        fetch, fetched = Signal(), Signal()
        take = fetched & ~self.output.valid
        m.d.comb += [ram.read[0].address.eq(head), ram.read[0].enable.eq(fetch)]
        m.d.sync += [
            fetch.eq(~fetch & (take | ~fetched) & (head != committed)),
            fetched.eq(fetch | (fetched & ~take)),
            self.output.valid.eq(take | (self.output.valid & ~self.output.ready)),
        ]
        with m.If(fetch):
            m.d.sync += head.eq(head + 1)
        with m.If(~self.output.valid):
            item = delayed(m, ram.read[0].data)
        m.d.comb += self.output.payload.eq(item)
