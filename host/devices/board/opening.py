"""From the name of a device to a transport: a serial port, or a virtual board."""

import contextlib
import itertools
from pathlib import Path

from boards import Board
from ffp.errors import FfpError
from ffp.haar.cascade import Cascade
from ffp.model_file import Model
from host.devices.board.transport import SerialTransport, Transport
from host.media.inputs import Source
from host.media.scene import camera_pictures
from host.sample import PHOTO

SIM = "sim"


def open_transport(device: str, board: Board, model: Model, cascade: Cascade, scene: str | Path = PHOTO) -> Transport:
    """`device` is a serial port, or "sim" for `board` as it would be built with `model` and `cascade`.

    A simulated camera sees `scene`, an image or a video.
    """
    if device != SIM:
        return SerialTransport(device)
    from hdl.design import design_for
    from sim.board.virtual_board import VirtualBoard
    from sim.chips.camera import CameraChip

    pictures = camera_pictures(Source.named(scene), endless=True)
    first = [next(pictures)] if board.has_camera else []  # a bad file is refused before the long compilation
    # What no build can hold is left out, and runs on the model as it would with a real board.
    design = design_for(board)
    for held_model, held_cascade in ((model, cascade), (None, cascade), (model, None)):
        with contextlib.suppress(FfpError):
            design = design_for(board, model=held_model, cascade=held_cascade)
            break
    virtual = VirtualBoard.of(design)
    if design.spec.camera:
        virtual.camera = CameraChip(itertools.chain(first, pictures), design.spec.camera)
    return virtual
