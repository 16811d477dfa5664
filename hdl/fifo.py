"""A first-in, first-out queue in block RAM."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdl.pipeline import delayed
from hdl.ram import Ram


class Fifo(wiring.Component):
    """Holds `depth` items, a power of two, and passes one a clock. An item takes three clocks to fall through.

    Every output comes from a register. `level` counts the items in the RAM, for senders that cannot be stalled at
    once; two more may be on their way out.
    """

    latency = 3

    def __init__(self, shape: Any, depth: int, *, name: str) -> None:
        if depth < 2 or depth.bit_count() != 1:
            raise ValueError(f"a FIFO's depth must be a power of two, not {depth}")
        self.shape, self.depth, self.name = shape, depth, name
        items = stream.Signature(shape)
        super().__init__({"input": In(items), "output": Out(items), "level": Out(range(depth + 1))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(self.shape, self.depth, name=self.name, latency=1)
        tail, head = Signal(range(self.depth)), Signal(range(self.depth))
        stored, fetched = Signal(), Signal()  # whether the RAM holds an item, and whether its output shows one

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
            payload = delayed(m, ram.read[0].data)
        m.d.comb += self.output.payload.eq(payload)
        return m
