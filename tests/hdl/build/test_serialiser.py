import random

import pytest
from amaranth import ClockDomain, Module
from amaranth.sim import Simulator

from hdl.build.serialiser import Serialiser

PERIOD = 8e-9


@pytest.mark.parametrize("skew", [-0.45, -0.01, 0.01, 0.45])
@pytest.mark.parametrize("start", range(0, 10, 3))
def test_every_symbol_leaves_once_and_is_taken_well_after_it_changes(skew, start):
    """A symbol is wrong for the first and the last fifth of its clock, as a long wire might make it."""
    m, rng = Module(), random.Random(start)
    m.domains += [ClockDomain("video"), ClockDomain("dvi")]
    m.submodules.serialiser = serialiser = Serialiser(1)
    symbols, bits = [rng.getrandbits(10) for _ in range(16)], []

    async def source(ctx):
        for symbol in symbols:
            await ctx.tick("video")
            await ctx.delay(PERIOD)
            ctx.set(serialiser.symbols[0], symbol)
            await ctx.delay(3.6 * PERIOD)
            ctx.set(serialiser.symbols[0], ~symbol)

    async def sink(ctx):
        for clock in range(5 * len(symbols) + 10):
            ctx.set(serialiser.running, clock >= start)
            *_, pair = await ctx.tick("dvi").sample(serialiser.pairs[0])
            bits.append(f"{pair:02b}"[::-1])

    simulator = Simulator(m)
    simulator.add_clock(PERIOD, phase=PERIOD, domain="dvi")
    simulator.add_clock(5 * PERIOD, phase=(2 + skew) * PERIOD, domain="video")
    simulator.add_testbench(source)
    simulator.add_testbench(sink)
    simulator.run()
    assert "".join(f"{symbol:010b}"[::-1] for symbol in symbols[5:]) in "".join(bits)
