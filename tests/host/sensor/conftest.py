import pytest


@pytest.fixture
def small_board(tmp_path):
    (path := tmp_path / "small.py").write_text("from sim.faults.small_sensor import BOARD")
    return str(path)
