"""A frame store in block RAM, for boards with no SDRAM that we can use."""

from functools import reduce
from itertools import accumulate
from operator import or_

from amaranth import Cat, Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In

from hdl.memory.ports import tagged_port
from hdl.pipeline import delay, register
from hdl.ram import Ram

BANK_BITS = 14  # 16 blocks that are one bit wide each, so that a bank needs no multiplexer
_BANKS_IN_A_GROUP = 4
_REQUEST_CLOCKS = 2  # to choose a bank, and to reach its own registers
_RAM_CLOCKS = 2
_GATHER_CLOCKS = 2  # for each group's word, and then the answer


class FrameRam(wiring.Component):
    """Takes the SDRAM controller's place, with `words` words.

    A large one is spread over the whole chip. So it is cut into banks, each with its own registers for the request,
    and the answers are gathered in two steps.

    Ports:
        port: Takes a request on every clock, and answers a read `latency` clocks later.
    """

    def __init__(self, words: int, clients: int) -> None:
        self.words = words
        smaller_banks = [1 << bit for bit in reversed(range(BANK_BITS)) if words >> bit & 1]
        self.depths = [1 << BANK_BITS] * (words >> BANK_BITS) + smaller_banks
        self.latency = _REQUEST_CLOCKS + _RAM_CLOCKS + _GATHER_CLOCKS if len(self.depths) > 1 else 1
        super().__init__({"port": In(tagged_port(clients))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid, request = self.port.request.valid, self.port.request.payload
        if len(self.depths) > 1:
            word = self._banks(m, valid, request)
        else:
            m.submodules.ram = ram = Ram(16, self.words, name="frames", latency=self.latency, single_port=True)
            word = _access(m, ram, request.address, request.data, valid & request.write)
        reader = delay(m, "reader", Cat(valid & ~request.write, request.client), self.latency - 1, reset=True)
        m.d.sync += self.port.answered.eq(reader[0] << reader[1:])
        m.d.comb += [self.port.request.ready.eq(1), self.port.word.eq(word)]
        return m

    def _banks(self, m: Module, valid: Value, request: data.View) -> Value:
        decoded, words = register(m, "decoded", request), []
        address = request.address[: self.words.bit_length()]
        for bank, (start, depth) in enumerate(zip(accumulate(self.depths, initial=0), self.depths, strict=False)):
            m.submodules[f"bank{bank}"] = ram = Ram(16, depth, name="frames", latency=_RAM_CLOCKS, single_port=True)
            chosen = register(m, f"chosen{bank}", valid & (address[depth.bit_length() - 1 :] == start // depth))
            own = register(m, f"request{bank}", decoded, enable=chosen)
            word = _access(m, ram, own.address, own.data, register(m, f"write{bank}", chosen & decoded.write))
            words.append(Mux(delay(m, f"chosen{bank}", chosen, 1 + ram.latency), word, 0))
        groups = [
            register(m, f"word_of_banks{first}", reduce(or_, words[first : first + _BANKS_IN_A_GROUP]))
            for first in range(0, len(words), _BANKS_IN_A_GROUP)
        ]
        return register(m, "read_word", reduce(or_, groups))


def _access(m: Module, ram: Ram, address: Value, word: Value, write: Value) -> Value:
    m.d.comb += [
        ram.write.address.eq(address),
        ram.write.data.eq(word),
        ram.write.enable.eq(write),
        ram.read[0].address.eq(address),
    ]
    return ram.read[0].data
