"""On-chip memories that stand in for the parts of the SDRAM that a core uses."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from hdl.memory.arbiter import Arbiter
from hdl.pipeline import delay, register
from hdl.ports import MEMORY_PORT
from hdl.ram import Ram

FRAME = "frame"
_BANK_BITS = 12  # a deeper RAM needs a multiplexer between its blocks and its output register, and misses the clock

FRAME_WRITE = stream.Signature(data.StructLayout({"address": 20, "word": 16}), always_ready=True)


def rom(name: str, bits: int, words: Sequence[int]) -> Ram:
    return Ram(bits, max(len(words), 2), name=name, init=words)


@dataclass(frozen=True, kw_only=True)
class Area:
    """The area named FRAME holds the pixels, one with an `image` is a ROM, and any other is the core's to write."""

    name: str
    depth: int
    bits: int = 16
    image: Sequence[int] = ()
    marks: int = 0  # the address bits that are set in this area, to tell it from later ones of the same port
    index_mask: int = 0  # the address bits that number its words, unless they are the lowest

    @classmethod
    def of_image(cls, name: str, content: bytes) -> "Area":
        words = np.frombuffer(content, "<u2").tolist()
        return cls(name=name, depth=len(words), image=words)

    def index(self, address: Value) -> Value:
        mask = self.index_mask or (1 << (self.depth - 1).bit_length()) - 1
        return Cat(bit for number, bit in enumerate(address) if mask >> number & 1)


class AreaMemory(wiring.Component):
    """Holds one `Area` in block RAM. A deep area is cut into banks, each with its own output register.

    Ports:
        index: The word to read, on every clock. An index past the area's end reads word 0.
        word: That word, `latency` clocks later.
        write: Stores a word. A ROM ignores it.
    """

    _RANGE_CLOCKS = 2  # one to compare the index with the depth, and one to replace it
    _RAM_CLOCKS = 2
    _SELECT_CLOCKS = 2  # to choose among the banks' words
    latency = _RANGE_CLOCKS + _RAM_CLOCKS + _SELECT_CLOCKS

    def __init__(self, area: Area) -> None:
        self.area = area
        ends = [*range(0, area.depth, 1 << _BANK_BITS), area.depth]
        self.banks = [
            Ram(area.bits, max(end - start, 2), name=area.name, latency=self._RAM_CLOCKS, init=area.image[start:end])
            for start, end in itertools.pairwise(ends)
        ]
        index_bits = len(area.index(Const(0, frame_store.ADDRESS_BITS)))
        super().__init__({"index": In(index_bits), "word": Out(area.bits), "write": In(FRAME_WRITE)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Cores read past an area's ends and ignore what they get, but an unknown word would spread in a simulator.
        in_range = register(m, "in_range", self.index < self.area.depth)
        address = register(m, "read_address", Mux(in_range, delay(m, "index", self.index), 0))
        for number, bank in enumerate(self.banks):
            m.submodules[f"bank{number}"] = bank
            m.d.comb += bank.read[0].address.eq(address)
        if not self.area.image:
            self._write(m)
        bank_number = delay(m, "bank_read", address[_BANK_BITS:], self.banks[0].latency)
        m.d.comb += self.word.eq(self._selected(m, [bank.read[0].data for bank in self.banks], bank_number))
        return m

    def _write(self, m: Module) -> None:
        address = self.write.payload.address[: len(self.index)]
        write_address = register(m, "write_address", address)
        write_data = register(m, "write_data", self.write.payload.word[: self.area.bits])
        for number, bank in enumerate(self.banks):
            m.d.comb += [bank.write.address.eq(write_address), bank.write.data.eq(write_data)]
            m.d.sync += bank.write.enable.eq(self.write.valid & (address[_BANK_BITS:] == number))

    def _selected(self, m: Module, words: list[Value], number: Value) -> Value:
        """`words[number]`, through a tree of multiplexers that has a share of its levels in each clock."""
        bits_a_clock = -(-len(number) // self._SELECT_CLOCKS)
        for stage in range(1, self._SELECT_CLOCKS + 1):
            for bit in number[:bits_a_clock]:
                pairs = (words[start : start + 2] for start in range(0, len(words), 2))
                words = [Mux(bit, pair[1], pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
            words = [register(m, f"select{stage}_word{at}", word) for at, word in enumerate(words)]
            number = register(m, f"select{stage}_bank", number[bits_a_clock:])
        return words[0]


class PortMemory(wiring.Component):
    """Takes the SDRAM's place on one memory port of a core, with the `areas` that the port reaches.

    Ports:
        port: Takes a request on every clock. A read's word comes `latency` clocks later, and sees all earlier writes.
        frame: The loader's writes, to the area named FRAME.
    """

    latency = 1 + AreaMemory.latency + 1  # with the registers of the request and of the response

    def __init__(self, areas: Sequence[Area]) -> None:
        self.memories = [AreaMemory(area) for area in areas]
        super().__init__({"port": In(MEMORY_PORT), "frame": In(FRAME_WRITE)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid = register(m, "request_valid", self.port.request.valid, reset=True)
        request = register(m, "request", self.port.request.payload)
        word, marked = None, [request.address & it.area.marks == it.area.marks for it in self.memories]
        for place, memory in reversed(list(enumerate(self.memories))):
            area = memory.area
            m.submodules[area.name] = memory
            addressed = marked[place] & ~Cat(marked[:place]).any()
            m.d.comb += memory.index.eq(area.index(request.address))
            if area.name == FRAME:
                wiring.connect(m, wiring.flipped(self.frame), memory.write)
            elif not area.image:
                # This register makes a write take as long to reach the banks as a read, which keeps their order.
                write = memory.write
                m.d.comb += [
                    write.valid.eq(register(m, f"{area.name}_write_valid", valid & request.write & addressed)),
                    write.payload.address.eq(register(m, f"{area.name}_write_index", memory.index)),
                    write.payload.word.eq(register(m, f"{area.name}_write_word", request.data[: area.bits])),
                ]
            if word is None:
                word = memory.word
            else:
                word = Mux(delay(m, f"{area.name}_addressed", addressed, memory.latency), memory.word, word)
        reading = delay(m, "reading", valid & ~request.write, self.memories[0].latency, reset=True)
        m.d.comb += [
            self.port.request.ready.eq(1),
            self.port.response.valid.eq(register(m, "response_valid", reading, reset=True)),
            self.port.response.payload.eq(register(m, "response_word", word)),
        ]
        return m


class PortSharer(wiring.Component):
    """Lets several of a core's ports use one memory, which answers every read after `latency` clocks.

    Ports:
        clients[i]: Are served in turn, as on a board.
        memory: To a `PortMemory`.
    """

    def __init__(self, clients: int, latency: int) -> None:
        self.latency = latency
        super().__init__({"clients": In(MEMORY_PORT).array(clients), "memory": Out(MEMORY_PORT)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.arbiter = arbiter = Arbiter(len(self.clients))
        for client, port in zip(self.clients, arbiter.clients, strict=True):
            wiring.connect(m, wiring.flipped(client), port)
        request, response = arbiter.memory.request, self.memory.response
        reader = delay(m, "reader", request.payload.client, self.latency)
        m.d.comb += [
            self.memory.request.valid.eq(request.valid),
            self.memory.request.payload.eq(request.payload),
            request.ready.eq(self.memory.request.ready),
            arbiter.memory.answered.eq(response.valid << reader),
            arbiter.memory.word.eq(response.payload),
        ]
        return m
