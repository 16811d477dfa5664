from dataclasses import replace

import pytest

from boards import load_board
from ffp.errors import FfpError
from ffp.model_file import load_model
from hdl.design import design_for
from sim.testbenches.cocotb_runner import run_cocotb
from sim.testbenches.design import small_design


def test_the_verilog_detects_and_classifies_through_its_uart_pins(tmp_path):
    assert run_cocotb(small_design(), "design", tmp_path) == ["detects_and_classifies"]


def test_a_board_sets_the_sizes_and_a_model_the_rom():
    board = replace(load_board("de0nano"), sizes={"haar": {"list_slots": 128}, "network": {}})
    design = design_for(board, model=load_model("default"), clock_mhz=80)
    assert (design.spec.clock_hz, design.spec.haar.list_slots) == (80_000_000, 128)
    assert (design.program, design.spec.rom_tag) == (None, 0)
    board = load_board("icebreaker")
    assert design_for(board, model=load_model("tiny")).spec.rom_tag != design_for(board).spec.rom_tag == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sizes": {"haar": {"lanez": 1}}}, "de0nano: haar has the settings window_area, .* not lanez"),
        ({"sizes": {"haar": {}, "scratch": {"banks": 3}}}, "de0nano: scratch banks must be a power of two, not 3"),
        ({"sdram": {"banks": 2, "rows": 2048, "columns": 256}}, "de0nano: the SDRAM must hold"),
        ({"sdram": {"t_rp": 0}}, "t_rp must be a positive"),
        ({"sdram": {}, "slot_words": 2048}, "with no SDRAM, the only core can be"),
        ({"sdram": {"data_bits": 8}}, "data_bits must be an integer from 16 to 32"),
        ({"sdram": {}, "frame_words": 65536}, "has 131,072 bytes of block RAM for frames, but this build needs"),
        ({"sizes": {"scratch": {"banks": 1}}}, "Haar core needs two scratch banks"),
        ({"clock_mhz": 1}, "clock must be from 10"),
    ],
)
def test_a_faulty_board_is_named_with_the_cause(change, message):
    with pytest.raises(FfpError, match=message):
        design_for(replace(load_board("de0nano"), **change))
