"""A small frame store inside the FPGA, for boards with no SDRAM."""

from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ffp.frame_store import SLOT_ADDRESS_BITS, SLOT_BITS
from hdl.memory.ports import tagged_port
from hdl.pipeline import delay
from hdl.ram import Ram


class FrameRam(wiring.Component):
    """Takes the SDRAM controller's place and keeps its map, but the addresses in each slot wrap at `slot_words`.

    Ports:
        port: Takes a request on every clock, and answers a read on the next.
    """

    def __init__(self, slot_words: int, clients: int) -> None:
        self.slot_words = slot_words
        super().__init__({"port": In(tagged_port(clients))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(16, self.slot_words << SLOT_BITS, name="frames", latency=1, single_port=True)
        valid, request = self.port.request.valid, self.port.request.payload
        address = Cat(request.address[: self.slot_words.bit_length() - 1], request.address[SLOT_ADDRESS_BITS:])
        reader = (valid & ~request.write) << request.client
        m.d.comb += [
            self.port.request.ready.eq(1),
            ram.write.address.eq(address),
            ram.write.data.eq(request.data),
            ram.write.enable.eq(valid & request.write),
            ram.read[0].address.eq(address),
            self.port.answered.eq(delay(m, "reader", reader, ram.latency, reset=True)),
            self.port.word.eq(ram.read[0].data),
        ]
        return m
