import numpy as np
import pytest
from amaranth.sim import Simulator

from ffp.engine import NetworkSizes
from ffp.layers import MAX_SHIFT
from hdl.network.requantiser import Requantiser

LATENCY = Requantiser.latency


@pytest.mark.parametrize("clamp", [(-128, 127), (0, 255)])
def test_each_single_bit_overflows_at_every_shift_that_leaves_it_too_high(clamp):
    """A random sum that overflows has many high bits, and any one of them would hide a bit that is overlooked."""
    bits = NetworkSizes().wide_sum_bits
    sums = [value for bit in range(bits - 1) for value in (1 << bit, ~(1 << bit))]
    cases = [(value, shift) for value in sums for shift in range(MAX_SHIFT + 1)]
    dut, seen = Requantiser(bits), []

    async def bench(ctx):
        ctx.set(dut.low, clamp[0])
        ctx.set(dut.high, clamp[1])
        for value, shift in cases + [(0, 0)] * LATENCY:
            ctx.set(dut.sum, value)
            ctx.set(dut.bias.shift, shift)
            seen.append((await ctx.tick().sample(dut.byte))[-1])

    simulator = Simulator(dut)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen[LATENCY:] == (np.clip([value >> shift for value, shift in cases], *clamp) & 0xFF).tolist()
