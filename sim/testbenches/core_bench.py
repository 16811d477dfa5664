"""Stands in for everything around a core, alike in Amaranth's simulator and in cocotb.

async def test(bench):
    bench.store(address, content)
    result, cycles = await bench.run(job_bytes)

simulate(CoreHarness(core, scratch_sizes), test)       # Amaranth's simulator
run_cocotb(CoreHarness(core, scratch_sizes), ...)      # cocotb, whose test calls `await cocotb_bench(dut)`
"""

import random
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from ffp.frame_store import ADDRESS_BITS
from ffp.records import Record
from ffp.scratch import ScratchSizes
from hdl.memory.scratch import Scratch

# Signals cross to the simulator in two packed words a clock: one of these, then one more for each memory port.
_DRIVE = Record(job_valid=1, result_ready=1)
_WATCH = Record(job_ready=1, result_valid=1, result=8)
_PORT_DRIVE = Record(ready=1, valid=1, word=16)
_PORT_WATCH = Record(valid=1, address=ADDRESS_BITS, write=1, word=16)


class CoreError(Exception):
    """A core broke the rules of its ports."""


def _when_valid(port: Any) -> Value:
    return Cat(port.valid, Mux(port.valid, Value.cast(port.payload), 0))  # Icarus may hold unknown bits in idle data


class CoreHarness(wiring.Component):
    """A core with its scratch memory, and its other ports packed for `CoreBench`. A subclass may add `ports`."""

    def __init__(self, core: Any, scratch: ScratchSizes | None = None, **ports: wiring.Member) -> None:
        self.core, self.scratch, self.memory = core, scratch, list(getattr(core, "memory", ()))
        super().__init__(
            {
                "job": In(len(core.job.payload.as_value())),
                "table_write": In(1 + 16 + 32),
                "drive": In(_DRIVE.bits + len(self.memory) * _PORT_DRIVE.bits),
                "watch": Out(_WATCH.bits + len(self.memory) * _PORT_WATCH.bits),
                **ports,
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        if self.scratch:
            m.submodules.scratch = scratch = Scratch(self.scratch)
            wiring.connect(m, core.scratch, scratch.clients[0])
        if hasattr(core, "table"):
            m.d.comb += Cat(core.table.valid, core.table.payload).eq(self.table_write)
        ports = [Cat(port.request.ready, port.response.valid, port.response.payload) for port in self.memory]
        m.d.comb += [
            core.job.payload.eq(self.job),
            Cat(core.job.valid, core.result.ready, *ports).eq(self.drive),
            self.watch.eq(
                Cat(core.job.ready, _when_valid(core.result), *(_when_valid(p.request) for p in self.memory))
            ),
        ]
        return m


class CoreBench:
    """Serves `memory`, which starts as garbage, and takes results. Each port stalls with the chance `stalls`.

    `put(name, value)` sets an input of the harness; `tick()` gives `watch` as it was just before the next clock edge.
    """

    def __init__(
        self,
        harness: Any,
        put: Callable[[str, int], None],
        tick: Callable[[], Awaitable[int]],
        *,
        seed: int = 0,
        stalls: float = 0.25,
        latency: tuple[int, int] = (8, 20),
        back_to_back: bool = False,  # no idle clock follows a job, so the next must be run at once
    ) -> None:
        self.put, self.tick, self.stalls, self.latency = put, tick, stalls, latency
        self.back_to_back = back_to_back
        self.ports = (len(harness.drive) - _DRIVE.bits) // _PORT_DRIVE.bits
        self.random = random.Random(seed)
        garbage = np.random.default_rng(seed).integers(1 << 16, size=65521, dtype=np.uint16)
        self.memory = np.resize(garbage, 1 << ADDRESS_BITS)

    def store(self, address: int, content: bytes) -> None:
        words = np.frombuffer(content + bytes(len(content) % 2), "<u2")
        self.memory[address : address + len(words)] = words

    async def write_table(self, words: Iterable[int], address: int = 0) -> None:
        for at, word in enumerate(words, address):
            self.put("table_write", 1 | at << 1 | int(word) << 17)
            await self.tick()
        self.put("table_write", 0)
        await self.tick()

    async def run(self, job: bytes, limit: int = 1_000_000) -> tuple[bytes, int]:
        """The job's result, and its clocks other than those on which a result byte had to wait."""
        result, cycles = bytearray(), 0
        reads: list[deque[tuple[int, int]]] = [deque() for _ in range(self.ports)]  # (clock when due, word)
        self.put("job", int.from_bytes(job, "little"))
        for clock in range(limit):
            take, *grants = (self.random.random() >= self.stalls for _ in range(1 + self.ports))
            drive = 1 | take << 1
            for port, (grant, queue) in enumerate(zip(grants, reads, strict=True)):
                due = bool(queue) and queue[0][0] <= clock
                word = queue.popleft()[1] if due else self.random.getrandbits(16)
                drive |= (grant | due << 1 | word << 2) << _DRIVE.bits + port * _PORT_DRIVE.bits
            self.put("drive", drive)

            watch = await self.tick()
            for port, (grant, queue) in enumerate(zip(grants, reads, strict=True)):
                request = watch >> _WATCH.bits + port * _PORT_WATCH.bits
                if grant and request & 1:
                    self._serve(_PORT_WATCH.unpack(request), queue, clock)
            done, offered = watch & 1, watch >> 1 & 1
            if offered and take:
                result.append(watch >> 2 & 0xFF)
            cycles += take or not offered
            if done:
                if any(reads) or (offered and not take):
                    raise CoreError("the job ended with a read in flight or a result byte not taken")
                if not self.back_to_back:
                    self.put("drive", 0)
                    await self.tick()
                return bytes(result), cycles
        raise CoreError(f"the job did not end in {limit} clocks; it gave {len(result)} result bytes")

    def _serve(self, request: dict[str, int], reads: deque[tuple[int, int]], clock: int) -> None:
        if request["write"]:
            self.memory[request["address"]] = request["word"]
        else:
            reads.append((clock + self.random.randint(*self.latency), int(self.memory[request["address"]])))


def simulate(harness: CoreHarness, test: Callable[[CoreBench], Awaitable[None]], **options: Any) -> None:
    """Run `test` in Amaranth's simulator. `options` are those of `CoreBench`."""

    async def testbench(ctx: Any) -> None:
        async def tick() -> int:
            return (await ctx.tick().sample(harness.watch))[-1]

        await test(CoreBench(harness, lambda name, value: ctx.set(getattr(harness, name), value), tick, **options))

    simulator = Simulator(harness)
    simulator.add_clock(1e-8)
    simulator.add_testbench(testbench)
    simulator.run()


async def cocotb_bench(dut: Any, **options: Any) -> CoreBench:
    """Start the clock of a harness in cocotb and reset it. `options` are those of `CoreBench`."""
    from cocotb.clock import Clock
    from cocotb.triggers import ClockCycles

    def put(name: str, value: int) -> None:
        getattr(dut, name).value = value

    async def tick() -> int:
        await dut.clk.rising_edge
        return int(dut.watch.value)

    for name, value in {"rst": 1, "job": 0, "table_write": 0, "drive": 0}.items():
        put(name, value)
    Clock(dut.clk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.clk, 2)
    put("rst", 0)
    return CoreBench(dut, put, tick, **options)
