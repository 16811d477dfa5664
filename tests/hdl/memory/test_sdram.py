"""The arbiter and the controller together, against the chip model."""

import random
from collections import deque
from dataclasses import replace

import pytest
from amaranth import Module
from amaranth.sim import Simulator

from ffp.sdram import SdramSpec
from ffp.wire import NOMINAL_CAPTURE
from hdl.memory.arbiter import LONGEST_RUN, Arbiter
from hdl.memory.sdram import Controller
from sim.chips.sdram import Rule, Storage, WithSdram

QUICK = replace(SdramSpec(), t_power_up=1000, t_refi=1000)


def serve(scripts, chip=QUICK, mhz=100, lateness=0, capture=NOMINAL_CAPTURE):
    """Each client's script lists (address, word to write or None), or None for a pause.

    Returns whether every read was right, and (clock, client) for each request taken.
    """
    m, clock_hz = Module(), mhz * 10**6
    m.submodules.arbiter = arbiter = Arbiter(len(scripts))
    m.submodules.board = board = WithSdram(
        Controller(chip, clock_hz, len(scripts)), chip, clock_hz, pins="pins", lateness=lateness
    )
    m.d.comb += [
        board.port.request.valid.eq(arbiter.memory.request.valid),
        board.port.request.payload.eq(arbiter.memory.request.payload),
        arbiter.memory.request.ready.eq(board.port.request.ready),
        arbiter.memory.answered.eq(board.port.answered),
        arbiter.memory.word.eq(board.port.word),
    ]
    storage, reference, taken = Storage(), Storage(), []
    expected, answers = [[] for _ in scripts], [[] for _ in scripts]

    async def bench(ctx):
        ctx.set(board.setup.capture, capture)
        await ctx.tick().until(board.setup.ready)
        queues, port = [deque(script) for script in scripts], board.storage
        for clock in range(30 * sum(map(len, scripts)) + 100):
            for number, (client, queue) in enumerate(zip(arbiter.clients, queues, strict=True)):
                step = queue[0] if queue else None
                ctx.set(client.request.valid, step is not None)
                if step:
                    address, word = step
                    ctx.set(client.request.payload, {"address": address, "write": word is not None, "data": word or 0})
                    if ctx.get(client.request.ready):
                        taken.append((clock, number))
                        value = reference.access(address, word is not None, word) & 0xFFFF
                        expected[number] += [value] if word is None else []
                if queue and (step is None or ctx.get(client.request.ready)):
                    queue.popleft()
                if ctx.get(client.response.valid):
                    answers[number].append(ctx.get(client.response.payload))
            *_, address, write, word = await ctx.tick().sample(port.address, port.write, port.write_data)
            ctx.set(port.read_data, storage.access(address, write, word))
            assert not ctx.get(board.violation), Rule(ctx.get(board.violation)).name
            if not any(queues) and clock > taken[-1][0] + 80:
                return
        raise AssertionError("some requests were never taken")

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert storage == reference
    return answers == expected, taken


def mixed_traffic(seed, steps, words=1 << 24):
    rng = random.Random(seed)
    rows, script = [0, 1, words >> 12, (words >> 11) - 1], []
    while len(script) < steps:
        start = rng.choice(rows) << 11 | rng.randrange(4) << 9 | rng.choice([0, 508])
        writes = rng.choice([0, 0, 0.5, 1])
        for address in range(start, start + rng.choice([1, 1, 2, 8])):
            script.append((address % words, rng.getrandbits(16) if rng.random() < writes else None))
        script += [None] * rng.choice([0, 0, 0, 1, 9])
    return script


@pytest.mark.parametrize(
    ("chip", "mhz"),
    [
        (QUICK, 100),
        (replace(QUICK, t_rcd=21, t_rp=21, columns=1024), 100),
        (replace(QUICK, t_rc=120, t_wr=35, t_rrd=30), 143),
        (replace(QUICK, cas_latency=2, t_refi=3000), 25),
        (replace(QUICK, rows=4096, columns=256), 100),
        (replace(QUICK, data_bits=32, rows=2048, columns=256), 100),
        (replace(QUICK, data_bits=32, rows=2048, columns=256, cas_latency=2), 72),
    ],
)
def test_mixed_traffic_keeps_every_rule_and_word(chip, mhz):
    words = min(chip.words, 1 << 24)
    assert serve([mixed_traffic(mhz + client, 200, words) for client in range(3)], chip, mhz)[0]


@pytest.mark.parametrize(("lateness", "capture"), [(0, 0), (0, 2), (1, 1), (1, 2), (2, 3)])
def test_only_the_matching_capture_reads_right(lateness, capture):
    right, _ = serve([[(address, None) for address in range(8)]], lateness=lateness, capture=capture)
    assert right == (capture == NOMINAL_CAPTURE + lateness)


def test_a_run_of_reads_takes_a_clock_a_word_but_for_refresh():
    right, taken = serve([[(address, None) for address in range(2500)]], replace(QUICK, t_refi=7800))
    assert right
    assert 2500 / (taken[-1][0] - taken[0][0]) > 0.97


def test_a_row_miss_costs_five_clocks():
    _, taken = serve(
        [[(row << 11 | column, None) for row in range(6) for column in range(8)]], replace(QUICK, t_refi=7800)
    )
    assert taken[40][0] - taken[32][0] == 8 + 5


def test_greedy_clients_take_equal_turns():
    _, taken = serve([[(client << 9 | word, None) for word in range(4 * LONGEST_RUN)] for client in range(3)])
    order = [client for _, client in taken]
    steady = order[order.index(1) :][: 8 * LONGEST_RUN]
    assert steady == [(1 + index // LONGEST_RUN) % 3 for index in range(len(steady))]
