"""Lets one scenario drive any block's ports, clock by clock, in each of the simulators that a `CoreBench` runs in."""

from collections.abc import Awaitable, Callable

from amaranth import Cat, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from sim.testbenches.compiled import simulate_compiled
from sim.testbenches.core_bench import CoreBench, simulate


class PortHarness(wiring.Component):
    """Packs a block's inputs into `drive`, and its outputs into `watch`. Ports are named by their paths, with dots."""

    def __init__(self, block: wiring.Component) -> None:
        self.block = block
        self.ports: dict[wiring.Flow, dict[str, Value]] = {In: {}, Out: {}}
        for path, member, port in block.signature.flatten(block):
            if not hasattr(port, "value"):  # as the constant `ready` of a strobe has
                self.ports[member.flow][".".join(map(str, path))] = Value.cast(port)
        drive, watch = (len(Cat(self.ports[flow].values())) for flow in (In, Out))
        unused = {"job": In(1), "table_write": In(1)}  # which a core's bench expects
        super().__init__({"drive": In(drive), "watch": Out(watch), **unused})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.block = self.block
        outputs = dict(self.ports[Out])
        for name, port in self.ports[Out].items():
            # A payload may come from a RAM that has never been written, which Verilog shows as unknown.
            if name.endswith(".payload"):
                outputs[name] = port & outputs[name.replace(".payload", ".valid")].replicate(len(port))
        m.d.comb += [Cat(self.ports[In].values()).eq(self.drive), self.watch.eq(Cat(outputs.values()))]
        return m


class Ports:
    """Setting an item drives an input. Getting one gives a port's value on the latest clock that has passed."""

    def __init__(self, harness: PortHarness, bench: CoreBench) -> None:
        self._bench, self._drive, self._seen = bench, 0, 0
        self._places: dict[str, tuple[int, int]] = {}
        offset = 0
        for name, port in (harness.ports[In] | harness.ports[Out]).items():
            self._places[name], offset = (offset, (1 << len(port)) - 1), offset + len(port)
        self._drive_bits = len(harness.drive)
        self.clock = 0
        self.each_clock: list[Callable[[], None]] = []  # models of the block's neighbours

    def __setitem__(self, name: str, value: int) -> None:
        offset, mask = self._places[name]
        self._drive = self._drive & ~(mask << offset) | (value & mask) << offset

    def __getitem__(self, name: str) -> int:
        offset, mask = self._places[name]
        return self._seen >> offset & mask

    def moved(self, stream: str) -> bool:
        """Whether an item passed."""
        return bool(self[f"{stream}.valid"] and self[f"{stream}.ready"])

    async def tick(self, clocks: int = 1) -> None:
        for _ in range(clocks):
            self._bench.put("drive", self._drive)
            self._seen = await self._bench.tick() << self._drive_bits | self._drive
            self.clock += 1
            for model in self.each_clock:
                model()

    async def pulse(self, name: str) -> None:
        self[name] = 1
        await self.tick()
        self[name] = 0

    async def until(self, condition: Callable[[], object], limit: int = 50_000) -> None:
        deadline = self.clock + limit
        while not condition():
            assert self.clock < deadline, "the block hangs"
            await self.tick()


def play(harness: PortHarness, scenario: Callable[[Ports], Awaitable[None]], *, compiled: bool = False) -> None:
    """In Amaranth's simulator or, for a long scenario, on the C++ translation."""
    (simulate_compiled if compiled else simulate)(harness, lambda bench: scenario(Ports(harness, bench)))
