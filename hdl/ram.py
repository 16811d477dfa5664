"""The one block RAM that every on-chip memory is made of."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Shape
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from hdl.pipeline import delayed


class Ram(wiring.Component):
    """One write port and one or two read ports, in shapes that M9K and ECP5 blocks have.

    `read[i].data` follows `read[i].address` by `latency` clocks; a latency of 2 uses the block's output register.
    While `read[i].enable` is low (it is high unless driven) the port keeps the word that it read last. With two read
    ports the block is true dual-port: the writer shares the first port and its `read[0].address`, and that read is
    lost on a clock that writes. The word being written reads as undefined on that clock.

    `single_port` gives up any read on a clock that writes, so that a block with one address will do.

    A platform that has `get_ram(ram)` supplies the vendor's primitive. `name` is the memory's line in the ledger,
    and the name of its ROM image if it has `init`.
    """

    def __init__(
        self,
        shape: Any,
        depth: int,
        *,
        name: str,
        read_ports: int = 1,
        latency: int = 2,
        init: Sequence[int] = (),
        single_port: bool = False,
    ) -> None:
        if read_ports not in (1, 2) or latency not in (1, 2):
            raise ValueError(f"a RAM has 1 or 2 read ports and a latency of 1 or 2, not {read_ports} and {latency}")
        self.width, self.depth = Shape.cast(shape).width, depth
        self.name, self.latency, self.init, self.single_port = name, latency, init, single_port
        own_address = {"address": Out(range(depth))} if read_ports == 1 else {}
        write = wiring.Signature({**own_address, "data": Out(shape), "enable": Out(1)})
        read = wiring.Signature({"address": Out(range(depth)), "enable": Out(1, init=1), "data": In(shape)})
        super().__init__({"write": In(write), "read": In(read).array(read_ports)})

    def elaborate(self, platform: Any) -> Any:
        if hasattr(platform, "get_ram"):
            return platform.get_ram(self)
        m = Module()
        m.submodules.words = words = memory.Memory(shape=self.width, depth=self.depth, init=self.init)
        write = words.write_port()
        m.d.comb += [
            write.addr.eq(self.read[0].address if len(self.read) == 2 else self.write.address),
            write.data.eq(self.write.data),
            write.en.eq(self.write.enable),
        ]
        for port in self.read:
            read = words.read_port()
            m.d.comb += [
                read.addr.eq(Mux(write.en, write.addr, port.address) if self.single_port else port.address),
                read.en.eq(port.enable),
                port.data.eq(delayed(m, read.data, self.latency - 1)),
            ]
        return m
