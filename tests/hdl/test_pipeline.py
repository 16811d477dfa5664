import pytest
from amaranth import Module, Signal, signed
from amaranth.lib import data
from amaranth.sim import Simulator

from hdl.pipeline import delay, delay_line, register

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")


def test_each_stage_is_named_for_its_value():
    m, pixel = Module(), Signal(8)
    taps = delay_line(m, "pixel", pixel, 2)
    assert [tap.name for tap in taps] == ["pixel", "pixel_d1", "pixel_d2"]
    assert register(m, "doubled", pixel * 2).name == "doubled"
    assert delay(m, "pixel", pixel, 0) is pixel


def test_a_register_keeps_its_value_s_shape_unless_given_one():
    m, layout = Module(), data.StructLayout({"x": 3, "y": signed(4)})
    assert delay(m, "point", Signal(layout), 2).shape() == layout
    assert register(m, "low_bits", Signal(8), shape=signed(3)).shape() == signed(3)


def test_an_enabled_delay_line_moves_only_when_enabled():
    m, value, enable = Module(), Signal(8), Signal()
    free, gated = delay(m, "free", value, 2), delay(m, "gated", value, 2, enable=enable)
    seen = []

    async def bench(ctx):
        for number, enabled in enumerate([1, 0, 1, 0, 1], start=1):
            ctx.set(value, number)
            ctx.set(enable, enabled)
            await ctx.tick()
            seen.append((ctx.get(free), ctx.get(gated)))

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen == [(0, 0), (1, 0), (2, 1), (3, 1), (4, 3)]


def test_a_register_under_a_condition_is_refused():
    m, value = Module(), Signal(2)
    with m.If(value), pytest.raises(ValueError, match="'under_if' is made under"):
        register(m, "under_if", value)
    with m.Switch(value), m.Case(1), pytest.raises(ValueError, match="under_case_d1"):
        delay(m, "under_case", value)
    with m.FSM(), m.State("ONLY"), pytest.raises(ValueError, match="under_state"):
        register(m, "under_state", value)
    register(m, "after_the_blocks", value)


def test_a_negative_delay_is_refused():
    with pytest.raises(ValueError, match="'early' cannot be delayed by -1 clocks"):
        delay(Module(), "early", Signal(), -1)
