import math
import random

import pytest
from amaranth.sim import Simulator

from hdl.haar.square_root import SquareRoot


@pytest.mark.parametrize("bits", [4, 12])
def test_floors_every_root(bits):
    dut, rng = SquareRoot(bits), random.Random(bits)
    roots = [1, (1 << bits) - 1, *(rng.randrange(1, 1 << bits) for _ in range(80))]
    squares = [root * root + offset for root in roots for offset in (-1, 0, rng.randrange(2 * root), 2 * root)]
    seen = []

    async def bench(ctx):
        for square in squares + [0] * dut.latency:
            ctx.set(dut.square, square)
            seen.append(ctx.get(dut.root))
            await ctx.tick()

    simulator = Simulator(dut)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen[dut.latency :] == [math.isqrt(square) for square in squares]
