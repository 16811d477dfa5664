"""A register's name is all that a waveform or a timing report shows of it.

One has no name if it is made in a list or a tuple without `name=`, or if it is only some of the fields of a signal.
"""

import re

import pytest
from amaranth import Module, Signal

from boards import load_board
from ffp.video import Screen
from hdl.design import design_for
from hdl.report import FaceTable, Outlets
from hdl.standalone import GaborSetup, HaarSetup, NetworkSetup, SkinSetup, StreamCore
from hdl.verilog import to_rtlil
from hdl.video import Video

# Nothing, a letter or a word that fits any register, with any numbering. Amaranth adds `$n` to a name that is taken.
MEANINGLESS = re.compile(r"\$?([a-wz]|delayed|narrowed|reg|register|sig|signal|te?mp|wire)?([_$]?d?\d+)*")


def meaningless_registers(rtlil):
    found = []
    for module, body in re.findall(r"(?ms)^module \\(\S+)$(.*?)^end$", rtlil):
        names = re.findall(r"(?ms)^  cell \$\w*dff\w* .*?connect \\Q \\?(\S+)", body)
        found += [f"{module}.{name}" for name in names if MEANINGLESS.fullmatch(name)]
    return found


def test_the_check_finds_registers_with_no_name_or_a_vague_one():
    m, source = Module(), Signal()
    registers = [Signal(), *(Signal(name=name) for name in ("delayed_d2", "r", "pixel_d1", "x"))]
    m.d.sync += [register.eq(source) for register in registers]
    found = meaningless_registers(to_rtlil(m, ports=[source]))
    assert sorted(re.sub(r"\$\d+", "", name) for name in found) == ["top.$signal", "top.delayed_d2", "top.r"]


@pytest.mark.parametrize("setup", [SkinSetup, GaborSetup, HaarSetup, NetworkSetup])
def test_every_register_of_an_exported_core_has_a_telling_name(setup):
    rtlil = to_rtlil(StreamCore(setup()))
    assert rtlil.count("cell $dff") > 50
    assert meaningless_registers(rtlil) == []


@pytest.mark.parametrize("block", [FaceTable, lambda: Outlets(100_000_000)], ids=["face table", "outlets"])
def test_every_register_of_the_sensors_report_has_a_telling_name(block):
    assert meaningless_registers(to_rtlil(block())) == []


def test_every_register_of_the_video_path_has_a_telling_name():
    assert meaningless_registers(to_rtlil(Video(Screen()))) == []


@pytest.mark.slow
def test_every_register_of_a_whole_board_has_a_telling_name():
    assert meaningless_registers(to_rtlil(design_for(load_board("de0nano").with_camera()).top())) == []
