import numpy as np
from amaranth.sim import Simulator

from hdl.standalone.memories import Area, PortMemory


def test_every_bank_of_every_area_answers_in_order_and_on_time():
    rng = np.random.default_rng(0)
    image, marks = rng.integers(1 << 16, size=9000).tolist(), 1 << 20
    memory = PortMemory([Area(name="rom", depth=len(image), image=image, marks=marks), Area(name="ram", depth=21_000)])
    assert memory.latency == 8  # the least that the cores are tested with
    edges = [0, 4095, 4096, 8191, 8192, 8999]
    stored = {address: address % 999 + 1 for address in [*edges, 12_288, 16_384, 20_480, 20_999]}
    reads = [*stored.items(), *((marks | address, image[address]) for address in edges)]
    reads = rng.permutation(reads * 2).tolist()
    requests = [{"address": address, "write": 1, "data": word} for address, word in stored.items()]
    requests += [{"address": address} for address, _ in reads]

    async def testbench(ctx):
        request, response, answers = memory.port.request, memory.port.response, {}
        for clock, payload in enumerate([*requests, *[{}] * 2 * memory.latency]):
            ctx.set(request.valid, bool(payload))
            ctx.set(request.payload, payload)
            *_, valid, word = await ctx.tick().sample(response.valid, response.payload)
            if valid:
                answers[clock] = word
        assert answers == {clock: word for clock, (_, word) in enumerate(reads, len(stored) + memory.latency)}

    simulator = Simulator(memory)
    simulator.add_clock(1e-8)
    simulator.add_testbench(testbench)
    simulator.run()
