from sim.testbenches.cocotb_runner import run_cocotb
from sim.testbenches.face_table_cases import table_harness
from sim.testbenches.outlets import harness


def test_the_face_tables_verilog_equals_its_spec(tmp_path):
    assert len(run_cocotb(table_harness(), "face_table", tmp_path)) == 2


def test_the_outlets_verilog_answers_and_survives_bus_faults(tmp_path):
    assert len(run_cocotb(harness(), "outlets", tmp_path)) == 2
