"""From the frame store's map to the words of a smaller memory."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.frame_memory import WINDOW_BITS, FrameStore
from hdl.memory.ports import tagged_port
from hdl.pipeline import register


class AddressMap(wiring.Component):
    """Moves each window of the map to where a packed `FrameStore` keeps it. A window that it lacks starts at word 0.

    Ports:
        input, output: A request takes `latency` clocks, and all stages stall together. Answers go back with no delay.
    """

    def __init__(self, store: FrameStore, clients: int) -> None:
        self.address_bits = (store.words - 1).bit_length()
        self.starts = {window: start % (1 << self.address_bits) for window, start in store.window_starts.items()}
        lowest_bits = ((start & -start).bit_length() - 1 for start in self.starts.values() if start)
        self.aligned_bits = min(WINDOW_BITS, *lowest_bits)  # of an address, which no start changes
        self.latency = 1 if self.aligned_bits == WINDOW_BITS else 2  # whole windows need no adder
        super().__init__({"input": In(tagged_port(clients)), "output": Out(tagged_port(clients))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request, moved, advance = self.input.request, self.output.request, self.output.request.ready
        m.d.comb += [
            request.ready.eq(advance),
            self.input.answered.eq(self.output.answered),
            self.input.word.eq(self.output.word),
        ]

        low, valid, payload = self.aligned_bits, request.valid, request.payload
        start = Signal(self.address_bits - low)
        with m.Switch(payload.address[WINDOW_BITS:]):
            for window, word in self.starts.items():
                with m.Case(window):
                    m.d.comb += start.eq(Const(word >> low))
        if self.latency == 2:
            start = register(m, "window_start", start, enable=advance)
            payload = register(m, "looked_up", payload, enable=advance)
            valid = register(m, "looked_up_valid", valid, enable=advance, reset=True)
        high = register(m, "high_address", (start + payload.address[low:WINDOW_BITS])[: len(start)], enable=advance)
        payload = register(m, "mapped", payload, enable=advance)
        m.d.comb += [
            moved.valid.eq(register(m, "mapped_valid", valid, enable=advance, reset=True)),
            moved.payload.eq(payload),
            moved.payload.address.eq(Cat(payload.address[:low], high)),
        ]
        return m
