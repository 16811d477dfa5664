import numpy as np
import pytest

from boards import load_board
from ffp.haar.xml import load_cascade
from ffp.model_file import load_model
from hdl.design import design_for
from host.devices.board.device import Board
from sim.board.cables import StoppingCable
from sim.board.virtual_board import VirtualBoard


@pytest.fixture
def virtual():
    return VirtualBoard.of(design_for(load_board("de0nano"), model=load_model("default"), cascade=load_cascade()))


@pytest.fixture(params=[12, pytest.param(300, marks=pytest.mark.slow)])
def check_with_stops(request, virtual):
    """Repeats a stage's check, with its job stopped at a random clock each time."""
    stops = request.param

    def run(check, frame):
        cable = StoppingCable(virtual)
        board = Board(cable, "sim")
        cycles = check(board, frame).cycles
        for clock in np.random.default_rng(0).integers(100, cycles, size=stops).tolist():
            cable.after = clock
            check(board, frame)
        assert board.link.faults == stops

    return run
