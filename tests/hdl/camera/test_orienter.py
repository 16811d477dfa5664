from hdl.camera.orienter import Orienter
from sim.testbenches.ports import PortHarness, play
from sim.testbenches.sensor_block_cases import FRAME, orients_every_way


def test_every_orientation_equals_the_specs():
    play(PortHarness(Orienter(FRAME)), orients_every_way)
