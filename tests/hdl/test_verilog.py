import itertools
from operator import add, and_, eq, ge, gt, le, lt, mul, ne, or_, sub, xor

import pytest
from amaranth import Array, Cat, Const, Module, Mux, Signal
from amaranth.hdl._nir import CombinationalCycle

from ffp.skin.job import SkinSizes
from hdl.skin import SkinCore
from hdl.tools import run_yosys
from hdl.verilog import rtlil_to_portable_verilog, rtlil_to_verilog, to_rtlil


def test_a_bare_core_converts_without_the_constant_ready_of_its_streams():
    top = to_rtlil(SkinCore(SkinSizes())).split("\nend\n")[0]
    ports = {line.split()[-1] for line in top.splitlines() if " input " in line or " output " in line}
    assert {r"\table__valid", r"\job__ready", r"\clk"} <= ports
    assert r"\table__ready" not in ports


def every_operator():
    """On operands of unlike widths and signs, constants at the ends of their range among them."""
    m, results = Module(), []
    small, large, select = Signal(2, name="small"), Signal(5, name="large"), Signal(3, name="choice")
    values = [small, large, small.as_signed(), large.as_signed(), Const(0, 0), Const(0, 2), Const(3, 2), Const(-4)]
    for left, right in itertools.product(values[:5], values):
        results += [function(left, right) for function in (add, sub, mul, and_, or_, xor, eq, ne, lt, le, gt, ge)]
    for value in values[:4]:
        results += [-value, ~value, abs(value), value.any(), value.all(), value.xor(), Mux(value, small, large)]
        results += [value << small, value >> small, value.bit_select(select, 3), value.word_select(small, 2)]
    results.append(Array(values[:5])[select])
    chosen = Signal(5)
    with m.Switch(select):
        for patterns, value in zip(((1,), (2, 4), ("11-",)), values, strict=False):
            with m.Case(*patterns):
                m.d.comb += chosen.eq(value)
    # Whole, and cut to a narrower signal.
    outputs = [Signal(sum(map(len, results)), name="whole"), Signal(len(results), name="cut"), chosen]
    m.d.comb += [outputs[0].eq(Cat(results)), outputs[1].eq(Cat(Cat(result, 0)[0] for result in results))]
    return to_rtlil(m, ports=[small, large, select, *outputs])


def test_portable_verilog_passes_the_linter_and_is_proved_equal_to_its_design(tmp_path, lint):
    (tmp_path / "gold.il").write_text(design := every_operator())
    (tmp_path / "top.v").write_text(rtlil_to_portable_verilog(design))
    assert lint(tmp_path / "top.v") == ""
    reading = "read_rtlil gold.il; rename top gold; read_verilog top.v; proc"
    joining = "miter -equiv -flatten -make_assert gold top miter"
    run_yosys(f"{reading}; {joining}; sat -verify -prove-asserts -enable_undef -set-def-inputs miter", tmp_path)


def test_a_real_loop_is_refused_so_the_waiver_hides_none():
    m, bits = Module(), Signal(2)
    m.d.comb += bits.eq(~bits[::-1])
    with pytest.raises(CombinationalCycle):
        to_rtlil(m, ports=[bits])


def test_the_linter_faults_yosys_s_own_verilog(tmp_path, lint):
    (tmp_path / "top.v").write_text(rtlil_to_verilog(every_operator()))
    assert "%Warning-WIDTH" in lint(tmp_path / "top.v")
