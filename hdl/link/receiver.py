"""From received bytes to a queue of requests that have passed their CRC."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.wire import ATTENTION_ZEROS, CRC_BYTES, QUEUE_BYTES
from hdl.link import crc
from hdl.link.ports import ARRIVING_BYTES, ARRIVING_PACKETS, PACKET_ITEM, PACKETS
from hdl.pipeline import delay, register
from hdl.ram import Ram

_BLOCK_BITS = 5  # free space is counted in 32nds of the queue


class Unstuffer(wiring.Component):
    """Undoes the COBS byte stuffing. A zero ends a packet whatever came before, so a fault spoils at most two packets.

    Ports:
        input: The bytes of the line, at least two clocks apart.
        output: The packets' bytes and end marks, two clocks later.
        attention: High from two clocks after the last of ATTENTION_ZEROS zeros in a row, until another byte comes.
        called: High on the first of those clocks, and again after each further ATTENTION_ZEROS zeros.
    """

    def __init__(self) -> None:
        super().__init__(
            {"input": In(ARRIVING_BYTES), "output": Out(ARRIVING_PACKETS), "attention": Out(1), "called": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid = register(m, "valid", self.input.valid, reset=True)
        byte = register(m, "byte", self.input.payload)
        zero = register(m, "zero", self.input.payload == 0)
        # COBS sends each run of non-zero bytes after a count, which stands in for the zero before the run.
        at_count = Signal(init=1)  # the next byte is a count
        zero_due = Signal()  # and stands for a zero: it is not the packet's first, nor after a run of full length
        left = Signal(8, reset_less=True)  # the bytes until the next count
        zeros = Signal(range(ATTENTION_ZEROS))

        m.d.comb += self.output.payload.eq(register(m, "item", Cat(Mux(at_count, 0, byte), zero)))
        m.d.sync += self.output.valid.eq(valid & (zero | ~at_count | zero_due))
        m.d.sync += self.called.eq(0)
        with m.If(valid & zero):
            m.d.sync += [at_count.eq(1), zero_due.eq(0), zeros.eq(zeros + 1)]
            with m.If(zeros == ATTENTION_ZEROS - 1):
                m.d.sync += [self.attention.eq(1), self.called.eq(1)]
        with m.Elif(valid):
            m.d.sync += [zeros.eq(0), self.attention.eq(0)]
            with m.If(at_count):
                m.d.sync += [left.eq(byte), at_count.eq(byte == 1), zero_due.eq(byte != 0xFF)]
            with m.Else():
                m.d.sync += [left.eq(left - 1), at_count.eq(left == 2)]
        return m


class RequestQueue(wiring.Component):
    """A ring buffer that shows its reader a packet only once the CRC has passed, and without that CRC.

    A packet that is damaged or runs out of room is replaced by an empty one, so that the host hears of it at once.

    Ports:
        input: Packets with their CRC, an item every other clock at most.
        output: The checked packets, an item every other clock at most.
        room: Low while the ring is nearly full and the reader can still make room, so that waiting would help.
    """

    def __init__(self) -> None:
        super().__init__({"input": In(ARRIVING_PACKETS), "output": Out(PACKETS), "room": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(PACKET_ITEM, QUEUE_BYTES, name="link_requests", latency=1)
        tail = Signal(range(QUEUE_BYTES))  # where the next byte is written
        committed = Signal(range(QUEUE_BYTES))  # the end of the last checked packet
        head = Signal(range(QUEUE_BYTES))  # where the next is read
        free_blocks = (head[-_BLOCK_BITS:] - tail[-_BLOCK_BITS:])[:_BLOCK_BITS]  # 0 means all of them
        m.d.comb += self.room.eq((free_blocks != 2) | (head == committed))
        self._fill(m, ram, tail, committed, full=register(m, "full", free_blocks == 1))
        self._drain(m, ram, head, committed)
        return m

    def _fill(self, m: Module, ram: Ram, tail: Signal, committed: Signal, full: Value) -> None:
        item = self.input.payload
        crc_state = Signal(32, init=crc.START)
        stored = Signal(CRC_BYTES)  # fills with ones as the packet's first bytes are stored
        overflowed = Signal()
        ended = Signal()
        # The check has a clock to spare: a packet's end comes two clocks after its last byte, or later.
        good = register(m, "crc_passes", crc_state == crc.RESIDUE) & stored[-1] & ~overflowed
        store = self.input.valid & ~item.end & ~full
        at_end = self.input.valid & item.end & stored[0]
        closing = register(m, "closing", at_end, reset=True)
        m.d.comb += [
            ram.write.address.eq(tail),
            ram.write.data.eq(Cat(item.byte, closing)),
            ram.write.enable.eq(store | closing),
        ]

        m.d.sync += ended.eq(self.input.valid & item.end)
        with m.If(ended):
            m.d.sync += [crc_state.eq(crc.START), stored.eq(0), overflowed.eq(0)]
        with m.Elif(self.input.valid & ~item.end):
            m.d.sync += [
                crc_state.eq(crc_state >> 8 ^ crc.crc_terms(crc_state[:8] ^ item.byte)),
                overflowed.eq(overflowed | full),
            ]
            with m.If(~full):
                m.d.sync += stored.eq(Cat(1, stored))

        # The end mark always takes the place of a stored byte, so it needs no room of its own.
        with m.If(at_end):
            m.d.sync += tail.eq(Mux(good, tail - CRC_BYTES, committed))
        with m.Elif(store | closing):
            m.d.sync += tail.eq(tail + 1)
        with m.If(delay(m, "closing", closing, reset=True)):
            m.d.sync += committed.eq(tail)

    def _drain(self, m: Module, ram: Ram, head: Signal, committed: Signal) -> None:
        """Reads an item every other clock, which gives the comparison of the pointers a clock to itself."""
        fetch = Signal()
        fetched = Signal()  # the RAM's output shows an item
        take = fetched & ~self.output.valid
        m.d.comb += [ram.read[0].address.eq(head), ram.read[0].enable.eq(fetch)]
        m.d.sync += [
            fetch.eq(~fetch & (take | ~fetched) & (head != committed)),
            fetched.eq(fetch | (fetched & ~take)),
            self.output.valid.eq(take | (self.output.valid & ~self.output.ready)),
        ]
        with m.If(fetch):
            m.d.sync += head.eq(head + 1)
        m.d.comb += self.output.payload.eq(register(m, "front", ram.read[0].data, enable=~self.output.valid))
