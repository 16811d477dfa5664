import pytest

from sim.testbenches.ports import PortHarness, play
from sim.testbenches.sensor_block_cases import ReaderWithFlash, reads_the_flash


@pytest.mark.parametrize("mhz", [48, 100, pytest.param(143, marks=pytest.mark.slow)])
def test_a_sleeping_flash_is_read_within_its_rules_wherever_the_last_reading_stopped(mhz):
    harness = PortHarness(ReaderWithFlash(mhz * 1_000_000))
    play(harness, lambda ports: reads_the_flash(ports, (0, 1, 2, 3, 14, 29, 30, 31, 32, 0)), compiled=True)
