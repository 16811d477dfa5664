"""The address map and the block RAM behind it."""

import random

import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.sim import Simulator

from ffp.frame_memory import WINDOW, FrameStore
from hdl.memory.address_map import AddressMap
from hdl.memory.frame_ram import FrameRam

BANKED = FrameStore.in_block_ram(slots=2, frame_words=19_456, map_words=3072, segment_words=5120, program_words=23_552)
ONE_BANK = FrameStore.in_block_ram(slots=6, frame_words=128, colour_words=128, program_words=128)


def simulate(design, bench):
    simulator = Simulator(design)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize("store", [BANKED, FrameStore.in_sdram(1 << 22)], ids=["block RAM", "8 MB"])
def test_requests_are_moved_in_order_through_stalls(store):
    block, rng = AddressMap(store, 3), random.Random(0)
    given, taken = block.input.request, block.output.request
    expected, moved = [], []

    async def bench(ctx):
        for clock in range(600):
            window, start = rng.choice(list(store.window_starts.items()))
            word = rng.randrange(max(start, 0), min(start + WINDOW, store.words))
            rest = {"write": rng.getrandbits(1), "data": rng.getrandbits(16), "client": rng.randrange(3)}
            ctx.set(given.payload, {"address": window * WINDOW + word - start, **rest})
            ctx.set(given.valid, clock < 580 and rng.random() < 0.8)
            ctx.set(taken.ready, rng.random() < 0.7)
            if ctx.get(given.valid & given.ready):
                expected.append(given.payload.shape().const({"address": word, **rest}))
            if ctx.get(taken.valid & taken.ready):
                moved.append(ctx.get(taken.payload))
            await ctx.tick()

    simulate(block, bench)
    assert moved == expected


@pytest.mark.parametrize("store", [BANKED, ONE_BANK], ids=["banks", "one bank"])
def test_each_word_is_kept_apart_and_read_back_on_time(store):
    m, rng = Module(), random.Random(1)
    m.submodules.map, m.submodules.ram = mapper, ram = AddressMap(store, 3), FrameRam(store.words, 3)
    wiring.connect(m, mapper.output, ram.port)
    port, edges = mapper.input, range(0, store.words, min(store.words // 8, 1024))
    words = [word % store.words for edge in edges for word in (edge - 1, edge)]
    script = [(word, 1) for word in words] + [(rng.choice(words), rng.random() < 0.3) for _ in range(400)]
    script += [(word, 0) for word in words]
    held, expected, answers = {}, [], []

    async def bench(ctx):
        for clock, (word, write) in enumerate(script + [(0, None)] * 12):
            value, client = rng.getrandbits(16), rng.randrange(3)
            valid = write is not None and (word not in held or rng.random() < 0.9)
            fields = {"address": store.address_of(word), "write": bool(write), "data": value, "client": client}
            ctx.set(port.request.payload, fields)
            ctx.set(port.request.valid, valid)
            if valid and write:
                held[word] = value
            elif valid:
                expected.append((clock + mapper.latency + ram.latency, 1 << client, held[word]))
            if ctx.get(port.answered):
                answers.append((clock, ctx.get(port.answered), ctx.get(port.word)))
            await ctx.tick()

    simulate(m, bench)
    assert answers == expected
