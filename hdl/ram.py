"""The one block RAM that every on-chip memory is made of."""

from collections.abc import Sequence

from amaranth import Cat, Elaboratable, Module, Mux, Shape, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from hdl.pipeline import delay, register


class Ram(wiring.Component):
    """A memory with one write port and one or two read ports, in the shapes that M9K and ECP5 blocks have.

    Ports:
        write: On a clock with `enable`, `data` is stored at `address`. Reads from the next clock on see it.
        read[i]: `data` follows `address` by `latency` clocks; a latency of 2 uses the block's output register.
            While `enable` is low (it is high unless driven), the port keeps the word that it read last.

    With two read ports the block is true dual-port. The writer then has no address of its own, and uses
    `read[0].address`. `single_port` asks for no read on a clock that writes, so that a block with one address will do.

    A read port's word is undefined after:
        - a read of the word that is being written on the same clock;
        - any write, whatever `enable` is, if the port shares the writer's address: the first of two, or a single port;
        - a read past `depth`.
    Chips differ in what they give then, so every simulator gives garbage. A design is simulated when it is elaborated
    with no platform. Any platform gets a bare memory, and one that has `get_ram(ram)` supplies the vendor's primitive.

    `name` is the memory's line in the RAM ledger, and the name of its ROM image if it has `init`.
    """

    def __init__(
        self,
        shape: ShapeLike,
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

    def elaborate(self, platform: object) -> Elaboratable:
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
        for number, port in enumerate(self.read):
            read = words.read_port()
            m.d.comb += [
                read.addr.eq(Mux(write.en, write.addr, port.address) if self.single_port else port.address),
                read.en.eq(port.enable),
            ]
            word = self._with_garbage(m, number, read, write) if platform is None else read.data
            m.d.comb += port.data.eq(delay(m, f"word{number}", word, self.latency - 1))
        return m

    def _with_garbage(self, m: Module, number: int, read: memory.ReadPort, write: memory.WritePort) -> Value:
        """The word of read port `number`, or garbage where that is undefined."""
        shares_address = self.single_port or (len(self.read) == 2 and number == 0)
        undefined = write.en if shares_address else write.en & (write.addr == read.addr)
        if self.depth < 1 << len(read.addr):
            undefined |= read.addr >= self.depth
        changes = read.en | write.en if shares_address else read.en
        # Every bit is the opposite of the old word's but one, which is the opposite of the new word's. So no design
        # can pass by chance, whichever of the two it expects.
        state = register(m, f"undefined{number}", Cat(undefined, write.data[1:2]), enable=changes)
        garbage = ~Cat(read.data[0], state[1:], read.data[2:])
        return Mux(state[0], garbage, read.data)


class RamDelay(wiring.Component):
    """A delay line in block RAM, for a value that is too wide and waits too long for registers.

    Ports:
        input, output: `output` is `input` as it was `latency` clocks ago, which must be 3 or more. It is garbage for
            that long after power-up or a reset.
    """

    def __init__(self, shape: ShapeLike, latency: int, *, name: str) -> None:
        if latency < 3:
            raise ValueError(f"a delay line in RAM takes at least 3 clocks, not {latency}")
        self.shape, self.latency, self.name = shape, latency, name
        super().__init__({"input": In(shape), "output": Out(shape)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(self.shape, 1 << self.latency.bit_length(), name=self.name)
        newest = Signal(range(ram.depth), init=self.latency - ram.latency)
        oldest = Signal(range(ram.depth))
        m.d.sync += [newest.eq(newest + 1), oldest.eq(oldest + 1)]
        m.d.comb += [
            ram.write.address.eq(newest),
            ram.write.data.eq(self.input),
            ram.write.enable.eq(1),
            ram.read[0].address.eq(oldest),
            self.output.eq(ram.read[0].data),
        ]
        return m
