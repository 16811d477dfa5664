"""A first-in, first-out queue in block RAM."""

from amaranth import Module, Signal
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdl.pipeline import register
from hdl.ram import Ram


class Fifo(wiring.Component):
    """A queue that holds `depth` items, a power of two, and passes one a clock. Every output comes from a register.

    Ports:
        input: Ready unless the RAM is full.
        output: An item that enters an empty queue is offered `latency` clocks later.
        level: Counts the items in the RAM, for senders that cannot stall at once. Two more may be on their way out.
    """

    latency = 3  # the write, the read, the output register

    def __init__(self, shape: ShapeLike, depth: int, *, name: str) -> None:
        if depth < 2 or depth.bit_count() != 1:
            raise ValueError(f"a FIFO's depth must be a power of two, not {depth}")
        self.shape, self.depth, self.name = shape, depth, name
        items = stream.Signature(shape)
        super().__init__({"input": In(items), "output": Out(items), "level": Out(range(depth + 1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(self.shape, self.depth, name=self.name, latency=1)
        tail = Signal(range(self.depth))
        head = Signal(range(self.depth))
        stored = Signal()  # the RAM holds an item
        fetched = Signal()  # the RAM's output shows one

        push = self.input.valid & self.input.ready
        advance = ~self.output.valid | self.output.ready
        pop = stored & (~fetched | advance)
        m.d.comb += [
            self.input.ready.eq(~self.level[-1]),
            ram.write.address.eq(tail),
            ram.write.data.eq(self.input.payload),
            ram.write.enable.eq(push),
            ram.read[0].address.eq(head),
            ram.read[0].enable.eq(pop),
        ]
        with m.If(push):
            m.d.sync += tail.eq(tail + 1)
        with m.If(pop):
            m.d.sync += head.eq(head + 1)
        with m.If(push & ~pop):
            m.d.sync += [self.level.eq(self.level + 1), stored.eq(1)]
        with m.If(pop & ~push):
            m.d.sync += [self.level.eq(self.level - 1), stored.eq(self.level != 1)]
        m.d.sync += fetched.eq(pop | (fetched & ~advance))
        with m.If(advance):
            m.d.sync += self.output.valid.eq(fetched)
        m.d.comb += self.output.payload.eq(register(m, "front", ram.read[0].data, enable=advance))
        return m
