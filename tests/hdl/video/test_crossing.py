import numpy as np
import pytest
from amaranth.sim import Simulator

from ffp.camera import MIN_CLOCK_MHZ
from hdl.video.crossing import Crossing
from hdl.video.ports import VIDEO_DOMAIN


@pytest.mark.parametrize("mhz", [MIN_CLOCK_MHZ, 72, 100])
def test_each_dot_comes_once_and_has_settled_even_if_the_synchroniser_is_a_clock_late(mhz):
    crossing, period, pixel_period = Crossing(), 1000 / mhz, 1000 / 25.2
    written, read = [], {}  # nanoseconds

    async def system(ctx):
        for clock in range(1000):
            ctx.set(crossing.input.as_value(), len(written))
            if (await ctx.tick().sample(crossing.step))[-1]:
                written.append((clock + 0.5) * period)

    async def monitor(ctx):
        for clock in range(int(1000 * period / pixel_period)):
            await ctx.tick(VIDEO_DOMAIN)
            read.setdefault(ctx.get(crossing.output.as_value()), (clock + 0.5) * pixel_period)

    simulator = Simulator(crossing)
    simulator.add_clock(period * 1e-9)
    simulator.add_clock(pixel_period * 1e-9, domain=VIDEO_DOMAIN)
    simulator.add_testbench(system)
    simulator.add_testbench(monitor)
    simulator.run()
    assert list(read) == list(range(len(read))) and len(read) > 100
    assert np.allclose(np.diff(list(read.values())[1:]), 2 * pixel_period)
    assert min(read[dot] - written[dot] for dot in list(read)[1:]) - period >= 50
    assert min(np.diff(written)) > 2.99 * period
