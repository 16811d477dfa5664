"""One spike at each of its possible places. tests/hdl/report/test_outlets.py tests whole transfers."""

import pytest
from amaranth.sim import Simulator

from hdl.link.i2c import I2cTarget
from sim.chips.i2c import FALL_NS, FAST, SPIKE_NS, Levels

ADDRESS = 0x55
SETTLED_NS = FAST.high  # of a level that is not under test, to keep the simulation short
SPIKE_STARTS_NS = range(1, 130, 3)


def pulse(sda):
    return [Levels(0, sda, SETTLED_NS), Levels(1, sda, FAST.high)]


START = [Levels(1, 1, SETTLED_NS), Levels(1, 0, FAST.high)]
FIRST_BIT, *OTHER_BITS = (pulse(ADDRESS << 1 >> place & 1) for place in reversed(range(8)))
REST = [levels for bit in OTHER_BITS for levels in bit]


def spiked_start(at):
    return [START[0], Levels(1, 0, at), Levels(1, 1, SPIKE_NS), Levels(1, 0, FAST.high - at - SPIKE_NS)]


def late_fall(at):
    """The second bit, a 0, comes as early as it may, and a spike delays SCL's fall: together they mimic a START."""
    return [Levels(1, 0, FALL_NS), Levels(0, 0, at), Levels(1, 0, SPIKE_NS)]


def early_fall(at):
    return [Levels(0, 0, SPIKE_NS), Levels(1, 0, at)]


TRANSFERS = {
    "in a start": lambda at: spiked_start(at) + FIRST_BIT + REST,
    "after SCL falls": lambda at: START + FIRST_BIT + late_fall(at) + REST,
    "before SCL falls": lambda at: START + FIRST_BIT + REST + early_fall(at),
}


@pytest.mark.parametrize("where", TRANSFERS)
@pytest.mark.parametrize("clock_mhz", [48, *(pytest.param(mhz, marks=pytest.mark.slow) for mhz in (50, 54, 72, 100))])
def test_the_address_is_acknowledged_in_time_wherever_a_spike_is(clock_mhz, where):
    target = I2cTarget(clock_mhz * 10**6, ADDRESS)

    async def bench(ctx):
        async def drive(*sequence):
            for scl, sda, nanoseconds in sequence:
                ctx.set(target.pins.scl, scl)
                ctx.set(target.pins.sda, sda)
                await ctx.delay(nanoseconds * 1e-9)
            return ctx.get(target.pins.pull_sda)

        ctx.set(target.enable, 1)
        for at in SPIKE_STARTS_NS:
            assert not await drive(*TRANSFERS[where](at), Levels(0, 0, FALL_NS - 1)), at
            assert await drive(Levels(0, 0, FAST.data_valid - FAST.rise - FALL_NS)), at
            await drive(*pulse(0), *pulse(1))

    simulator = Simulator(target)
    simulator.add_clock(1e-6 / clock_mhz)
    simulator.add_testbench(bench)
    simulator.run()
