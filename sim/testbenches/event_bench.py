"""A bench for blocks that are idle on most clocks, alike on their C++ translation and in cocotb.

A test is a generator, which yields a number of clocks to wait, or None to wait until an output changes. Python sees
only those moments, so a test can run for millions of clocks.
"""

import ctypes
import random
import weakref
from collections.abc import Callable, Generator, Iterable
from functools import cached_property
from typing import Any, TypeVar

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.records import Record
from hdl.fifo import Fifo
from sim.testbenches.compiled import compiled_library

Result = TypeVar("Result")
Process = Generator[int | None, None, Result]

_PATIENCE = 1_000_000  # clocks in which no output changes, while every process waits for one to


class EventHarness(wiring.Component):
    """A block's `tables`, one stream into it, one out of it, and any plain `inputs` and `outputs`.

    Each item is announced by toggling a bit, and answered by another, so the bench need not act on an exact clock.
    The items going in wait in a queue, so that the block also gets them one a clock.
    """

    def __init__(self, block: Any, into: Any, out_of: Any, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        self.block, self.into, self.out_of = block, into, out_of
        self.inputs, self.outputs = (
            {name: Value.cast(port) for name, port in ports.items()} for ports in (inputs, outputs)
        )
        self.driven = Record(
            item=len(Value.cast(into.payload)),
            offered=1,
            accepted=1,
            table=1 + len(block.tables.payload.as_value()),
            **{name: len(port) for name, port in self.inputs.items()},
        )
        self.watched = Record(
            item=len(Value.cast(out_of.payload)),
            taken=1,
            given=1,
            drained=1,
            **{name: len(port) for name, port in self.outputs.items()},
        )
        unused = {"job": In(1), "table_write": In(1)}  # which the compiled bench expects
        super().__init__({"drive": In(self.driven.bits), "watch": Out(self.watched.bits), **unused})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.block, out_of = self.block, self.out_of
        m.submodules.queue = queue = Fifo(self.into.payload.shape(), 64, name="bench")
        wiring.connect(m, queue.output, self.into)
        offered, accepted, taken, given = (Signal(name=name) for name in ("offered", "accepted", "taken", "given"))
        item, inside = Signal(len(Value.cast(out_of.payload))), Signal(8)
        tables = Cat(self.block.tables.valid, self.block.tables.payload)
        enters, leaves = queue.input.valid & queue.input.ready, self.into.valid & self.into.ready
        m.d.comb += [
            Cat(queue.input.payload, offered, accepted, tables, *self.inputs.values()).eq(self.drive),
            queue.input.valid.eq(offered != taken),
            out_of.ready.eq(given == accepted),
        ]
        m.d.sync += [
            taken.eq(taken ^ enters),
            inside.eq(inside + enters - leaves),
            self.watch.eq(Cat(item, taken, given, inside == 0, *self.outputs.values())),
        ]
        with m.If(out_of.valid & out_of.ready):
            m.d.sync += [item.eq(out_of.payload), given.eq(~given)]
        return m


class EventBench:
    """Runs processes side by side. `received` gathers the items that come out, each after up to `longest_stall`."""

    def __init__(self, harness: EventHarness, *, seed: int = 0) -> None:
        self.harness, self.random = harness, random.Random(seed)
        self.inputs = dict.fromkeys(harness.driven.widths, 0)
        self.outputs = dict.fromkeys(harness.watched.widths, 0)
        self.clock, self.longest_stall = 0, 12
        self.received: list[int] = []
        self._wakes: dict[Process[Any], int | None] = {}
        self.start(self._receive())

    def start(self, process: Process[Any]) -> None:
        """In the background."""
        self._wakes[process] = self.clock

    def until(self, condition: Callable[[], object]) -> Process[None]:
        while not condition():
            yield None

    def write_tables(self, words: Iterable[int], first: int = 0) -> Process[None]:
        address_bits = self.harness.block.tables.payload.shape()["data"].offset
        for address, word in enumerate(words, first):
            self.inputs["table"] = 1 | (address | word << address_bits) << 1
            yield 1
        self.inputs["table"] = 0
        yield 10

    def send(self, items: Iterable[int]) -> Process[None]:
        """Ends when the block has taken them all."""
        for item in items:
            if self.random.random() < 0.2:
                yield self.random.randint(1, 40)
            self.inputs |= {"item": item, "offered": 1 - self.inputs["offered"]}
            yield from self.until(lambda: self.outputs["taken"] == self.inputs["offered"])
        yield from self.until(lambda: self.outputs["drained"])

    def _receive(self) -> Process[None]:
        while True:
            yield from self.until(lambda: self.outputs["given"] != self.inputs["accepted"])
            self.received.append(self.outputs["item"])
            yield self.random.randint(0, self.longest_stall)
            self.inputs["accepted"] ^= 1

    def schedule(self, main: Process[Result]) -> Generator[tuple[int, int], tuple[int, int], Result]:
        """For a simulator. It yields `drive`, and the most clocks to run unless `watch` changes. It is sent the clocks
        that were run, and `watch`."""
        self.start(main)
        watch, changed = None, True
        while True:
            for process, wake in list(self._wakes.items()):
                if changed if wake is None else wake <= self.clock:
                    try:
                        wait = next(process)
                        self._wakes[process] = None if wait is None else self.clock + wait
                    except StopIteration as stop:
                        del self._wakes[process]
                        if process is main:
                            return stop.value
            timed = [wake - self.clock for wake in self._wakes.values() if wake is not None]
            clocks, drive, shift = min(timed, default=_PATIENCE), 0, 0
            for name, width in self.harness.driven.widths.items():
                drive, shift = drive | self.inputs[name] << shift, shift + width
            changed = False
            if clocks:
                ran, seen = yield drive, clocks
                self.clock, changed, watch = self.clock + ran, seen != watch, seen
                assert timed or changed, "the block hangs"
                if changed:
                    self.outputs = self.harness.watched.unpack(watch)

    @cached_property
    def _compiled(self) -> "_Compiled":
        return _Compiled(self.harness)

    def run_compiled(self, main: Process[Result]) -> Result:
        """The block keeps its state from one call to the next."""
        steps = self.schedule(main)
        try:
            step = next(steps)
            while True:
                step = steps.send(self._compiled.run(*step))
        except StopIteration as stop:
            return stop.value

    async def run_in_cocotb(self, dut: Any, main: Process[None]) -> None:
        from cocotb.clock import Clock
        from cocotb.simtime import get_sim_time
        from cocotb.triggers import ClockCycles, First, Timer

        dut.rst.value, dut.drive.value = 1, 0
        Clock(dut.clk, 10, "ns", impl="gpi").start(start_high=False)
        await ClockCycles(dut.clk, 2)
        await dut.clk.falling_edge
        dut.rst.value = 0
        steps = self.schedule(main)
        try:
            drive, clocks = next(steps)
            while True:
                dut.drive.value, began = drive, get_sim_time("ns")
                timer = Timer(10 * clocks, "ns")
                if await First(timer, dut.watch.value_change) is not timer:
                    await dut.clk.falling_edge
                drive, clocks = steps.send((round((get_sim_time("ns") - began) / 10), int(dut.watch.value)))
        except StopIteration:
            return


class _Compiled:
    def __init__(self, harness: EventHarness) -> None:
        self._library = compiled_library(harness)
        self._bench = ctypes.c_void_p(self._library.bench_new())
        self._watch = ctypes.c_uint64()
        weakref.finalize(self, self._library.bench_delete, self._bench)

    def run(self, drive: int, clocks: int) -> tuple[int, int]:
        words = map(ctypes.c_uint64, (drive, drive >> 64))
        return self._library.bench_run(self._bench, *words, clocks, ctypes.byref(self._watch)), self._watch.value
