"""Quartus builds a memory that it does not recognise from logic, so the Verilog must leave it nothing to guess.

Intel's Design Recommendations infer a multiplier from `*` on two signed or two unsigned operands. One of up to 18x18
takes a single block.
"""

import json
import re

import pytest
from amaranth import Module, Signal
from amaranth.lib.memory import Memory

from boards import load_board
from ffp.model_file import load_model
from hdl.build.intel.quartus import QuartusFlow
from hdl.design import design_for
from hdl.tools import run_yosys
from hdl.verilog import rtlil_to_verilog, to_verilog

BLOCK_BITS = 18
REPEATED_BIT = r"(\S+ ?\[\d+\]), \1"


def cells_of(verilog, folder):
    (folder / "top.v").write_text(verilog)
    keep = "t:$mem* t:$mul t:$div* t:$mod* t:$pow t:alt*"
    run_yosys(
        f"read_verilog -nomem2reg top.v; proc -norom -noopt; wreduce t:$mul; json -compat-int -o cells.json {keep}",
        folder,
    )
    modules = json.loads((folder / "cells.json").read_text())["modules"]
    return [cell for module in modules.values() for cell in module["cells"].values()]


def is_documented(cell):
    settings = cell["parameters"]
    if cell["type"] == "$mul":
        return (
            settings["A_SIGNED"] == settings["B_SIGNED"] and max(settings["A_WIDTH"], settings["B_WIDTH"]) <= BLOCK_BITS
        )
    if cell["type"] == "altsyncram":
        return settings["ram_block_type"] == "M9K" and settings["address_reg_b"] == "CLOCK0"
    return cell["type"].startswith("alt")


def test_the_de0nano_has_only_instantiated_memories_and_multipliers_that_fit_a_block(tmp_path):
    board = load_board("de0nano")
    design = design_for(board, model=load_model(board.model))
    project = QuartusFlow(design.top(), board, tmp_path, 1).project()
    verilog = rtlil_to_verilog(project["top.il"])
    # Yosys sees through a sign bit that is written out many times, but Quartus may not.
    assert [
        line for line in verilog.splitlines() if re.search(r"=.* \* ", line) and re.search(REPEATED_BIT, line)
    ] == []
    cells = cells_of(verilog, tmp_path)
    assert [(cell["type"], cell["parameters"]) for cell in cells if not is_documented(cell)] == []
    kinds = [cell["type"] for cell in cells]
    assert kinds.count("altsyncram") > design.spec.scratch.banks
    assert kinds.count("$mul") > design.spec.network.lanes


@pytest.mark.parametrize("fault", ["memory", "wide product", "quotient"])
def test_the_check_finds_other_shapes(tmp_path, fault):
    m, left, right, result = Module(), Signal(19), Signal(8), Signal(27)
    if fault == "memory":
        m.submodules.words = words = Memory(shape=8, depth=256, init=range(256))
        read = words.read_port(domain="comb")
        m.d.comb += [read.addr.eq(right), result.eq(read.data)]
    else:
        m.d.comb += result.eq(left * right if fault == "wide product" else left // right)
    assert not all(map(is_documented, cells_of(to_verilog(m, ports=[left, right, result]), tmp_path)))
