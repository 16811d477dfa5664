from hdl.control.handover import Handover
from sim.testbenches.ports import PortHarness, play
from sim.testbenches.sensor_block_cases import IDLE_CLOCKS, hands_over


def test_only_a_call_takes_the_board_and_only_silence_gives_it_back():
    play(PortHarness(Handover(IDLE_CLOCKS)), hands_over)
