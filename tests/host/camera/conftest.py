"""A virtual board with a small camera, which is quick to simulate."""

import itertools

import cv2
import pytest

from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from ffp.model_file import load_model
from host.devices.board import opening
from host.devices.board.files import load_board
from host.images import read_image
from host.sample import PHOTO

BOARD = """
from dataclasses import replace
from boards import load_board
BOARD = replace(
    load_board("de0nano"),
    clock_mhz=48,
    cores=("haar", "network", "camera"),
    sizes={
        "scratch": {"banks": 4, "rows": 2048},
        "network": {"lanes": 16},
        "camera": {"width": 48, "height": 40, "timeout_bits": 19},
    },
)
"""


@pytest.fixture
def board_file(tmp_path):
    (path := tmp_path / "small.py").write_text(BOARD)
    return str(path)


@pytest.fixture
def portrait():
    """Of the camera's size, and filled by the face."""
    return cv2.resize(read_image(PHOTO)[40:165, 85:235], (96, 80), interpolation=cv2.INTER_AREA)


@pytest.fixture
def power_up(board_file, portrait):
    def power_up():
        built = load_board(board_file), load_model("default"), load_cascade(DEFAULT_CASCADE)
        board = opening.open_transport("sim", *built)
        board.camera.scene = itertools.repeat(portrait)
        return board

    return power_up


@pytest.fixture
def virtual(power_up):
    return power_up()


@pytest.fixture
def plug(monkeypatch):
    """Puts a transport in the place of every serial port."""
    return lambda transport: monkeypatch.setattr(opening, "SerialTransport", lambda _: transport)
