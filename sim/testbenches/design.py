"""The whole design through its UART pins, with the SDRAM chip model: a frame goes in, and hits and scores come out."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, First, Timer
from cocotbext.uart import UartSink, UartSource

from ffp import frame_store, wire
from ffp.crop import Preprocessing, normalise
from ffp.engine import NetworkSizes, compile_network
from ffp.gateware import BoardInfo, GatewareSpec
from ffp.haar.levels import pyramid_levels
from ffp.haar.plan import scan_passes
from ffp.haar.program import compile_cascade
from ffp.haar.scan import scan, sorted_hits
from ffp.sdram import SdramSpec
from ffp.wire import Kind, Operation, Reply, Request
from hdl.design import Design
from sim.chips.sdram import Rule, Storage, WithSdram
from sim.testbenches.haar_cases import SMALL_SCRATCH, SMALL_SIZES, random_cascade, random_frame
from sim.testbenches.network_cases import RandomNetwork

CLOCK_NS, START_DIVISOR, FAST_DIVISOR = 10, 12, wire.MIN_DIVISOR
SDRAM = replace(SdramSpec(), t_power_up=2000, t_refi=2000)
SPEC = GatewareSpec(
    start_baud=10**9 // (CLOCK_NS * START_DIVISOR),
    sdram=SDRAM,
    scratch=SMALL_SCRATCH,
    haar=SMALL_SIZES,
    network=NetworkSizes(lanes=8, table_words=256),
)
HAAR, NETWORK = 0, 1
SLOT = 2
_SKETCH = RandomNetwork(1, (6, 6, 1), Preprocessing()).weighted(2, (3, 3), stride=(2, 2), clamp=(0, 255)).weighted(5)
ROM = compile_network(_SKETCH.network(), SPEC.cores["network"], SMALL_SCRATCH)


def small_design() -> WithSdram:
    return WithSdram(Design(SPEC, ROM).top(), SDRAM, SPEC.clock_hz)


async def serve_storage(dut: Any) -> None:
    storage = Storage()
    while True:
        await dut.clk.rising_edge
        if dut.storage__read.value == 1 or dut.storage__write.value == 1:
            access = (int(port.value) for port in (dut.storage__address, dut.storage__write, dut.storage__write_data))
            dut.storage__read_data.value = storage.access(*access)
        else:
            await First(dut.storage__read.rising_edge, dut.storage__write.rising_edge)


async def watch_rules(dut: Any) -> None:
    while not (broken := int(dut.violation.value)):
        await dut.violation.value_change
    raise AssertionError(f"the SDRAM's rule {Rule(broken).name} was broken")


class Host:
    """A serial adapter whose clock is 2% off, and the least of a driver."""

    def __init__(self, dut: Any, divisor: int) -> None:
        bit_ns = round(divisor * CLOCK_NS * 0.98)
        self.source, self.sink = UartSource(dut.uart_rx, 10**9 // bit_ns), UartSink(dut.uart_tx, 10**9 // bit_ns)
        self.source.log.setLevel("WARNING")
        self.sink.log.setLevel("WARNING")
        self.sequence = 0

    async def greet(self) -> None:
        await self.source.write(wire.ATTENTION)
        await self.source.wait()
        self.sink.clear()
        assert await self.ask([Request(Operation.HELLO, payload=b"he\0lo")]) == b"he\0lo"

    async def reply(self) -> Reply:
        frame = b""
        while (byte := bytes(await self.sink.read(1))) != wire.DELIMITER or not frame:
            frame += byte.strip(wire.DELIMITER)
        reply = Reply.decode(frame)
        assert reply
        return reply

    async def ask(self, requests: Iterable[Request]) -> bytes:
        sequences = []
        for request in requests:
            self.sequence += 1
            sequences.append(self.sequence)
            await self.source.write(request.encode(self.sequence))
        replies = [await self.reply() for _ in sequences]
        assert [(reply.kind, reply.sequence) for reply in replies] == [(Kind.OK, sequence) for sequence in sequences]
        return b"".join(reply.payload for reply in replies)

    async def run(self, core: int, job: bytes) -> bytes:
        await self.ask([wire.run_job(core, job)])
        replies = [await self.reply()]
        while replies[-1].kind == Kind.PART:
            replies.append(await self.reply())
        result = b"".join(reply.payload for reply in replies)
        trailer = wire.JOB_TRAILER.from_bytes(result[-wire.JOB_TRAILER.size :])
        assert (replies[-1].kind, trailer["parts"]) == (Kind.DONE, len(replies) - 1)
        assert trailer["cycles"] > 100
        return result[: -wire.JOB_TRAILER.size]


async def connect(dut: Any) -> Host:
    dut.rst.value, dut.uart_rx.value, dut.storage__read_data.value = 1, 1, 0
    Clock(dut.clk, CLOCK_NS, "ns").start(start_high=False)
    await ClockCycles(dut.clk, 3)
    dut.rst.value = 0
    cocotb.start_soon(serve_storage(dut))
    cocotb.start_soon(watch_rules(dut))
    await Timer(SDRAM.t_power_up + 10 * SDRAM.t_refi, "ns")

    slow = Host(dut, START_DIVISOR)
    await slow.greet()
    info = await slow.ask([Request(Operation.INFO, payload=bytes([len(SPEC.info.to_bytes()) // 2 + 1]))])
    assert BoardInfo.from_bytes(info) == SPEC.info
    await slow.ask([Request(Operation.BAUD, FAST_DIVISOR)])
    fast = Host(dut, FAST_DIVISOR)
    await fast.greet()
    return fast


@cocotb.test(timeout_time=5, timeout_unit="ms")
async def detects_and_classifies(dut: Any) -> None:
    host, rng = await connect(dut), np.random.default_rng(0)
    grey, cascade = random_frame(rng, 15, 12), random_cascade(rng, (6, 8), [2, 2])
    await host.ask(wire.write_memory(frame_store.slot_address(SLOT), frame_store.grey_plane(grey)))

    levels = pyramid_levels(15, 12, cascade.window, 1.4)
    (scan_pass,) = scan_passes(grey, cascade, levels, SMALL_SIZES, SMALL_SCRATCH)
    await host.ask(wire.write_memory(frame_store.CASCADE_ADDRESS, compile_cascade(cascade, SMALL_SIZES, SMALL_SCRATCH)))
    await host.ask(wire.write_memory(frame_store.SCAN_PLAN_ADDRESS, scan_pass.plan))
    hits = sorted_hits([scan_pass.hits(await host.run(HAAR, scan_pass.job(SLOT)))])
    assert hits.tolist() == scan(grey, cascade, levels).tolist() != []

    crop = ROM.crop((-2, 1, 14, 13))
    outputs = ROM.outputs(await host.run(NETWORK, ROM.job(SLOT, grey.shape, crop)))
    (expected,) = ROM.network.run(normalise(crop.sample(grey))[None])
    assert outputs.tolist() == expected.tolist()
    assert len(set(expected)) > 2
