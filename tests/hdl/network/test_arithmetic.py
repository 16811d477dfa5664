import numpy as np
from amaranth import Module, Signal, signed
from amaranth.sim import Simulator

from ffp.engine import timing
from hdl.network.arithmetic import DIGITS, digits_of, sum_of_two_products


def test_every_weight_times_the_extreme_and_random_operands():
    m, rng = Module(), np.random.default_rng(0)
    operands, weights = ([Signal(signed(bits)) for _ in range(2)] for bits in (9, 8))
    total, owed = sum_of_two_products(m, "lane", operands, [DIGITS(digits_of(weight)) for weight in weights])
    every_weight = np.arange(-128, 128)
    cases = [(operand, operand, weight, weight) for operand in (-128, 255) for weight in every_weight]
    cases += zip(*rng.integers(-128, 256, (2, 256)), every_weight, rng.permutation(every_weight), strict=True)
    results = []

    async def bench(ctx):
        for case in [*cases, cases[0]]:
            for signal, value in zip([*operands, *weights], case, strict=True):
                ctx.set(signal, int(value))
            await ctx.tick()
            results.append(ctx.get(total) + ctx.get(owed))

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert results[timing.MULTIPLY_LATENCY - 1 :] == [a * v + b * w for a, b, v, w in cases]
