"""From the name of a device to a transport: a serial port, or a virtual board."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from boards import Board
from ffp import ov7670
from ffp.errors import FfpError
from ffp.haar.cascade import Cascade
from ffp.model_file import Model
from host.devices.board.transport import SerialTransport, Transport
from host.media.inputs import Source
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

    pictures = _played(scene)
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


def _played(scene: str | Path) -> Iterator[np.ndarray]:
    """What is on show in each of the camera's frames, without end."""
    source = Source.named(scene)
    if not source.is_video:
        yield from itertools.repeat(source.read_image())
    while True:
        shown = 0
        for pixels, showing in source.frames():
            while shown * ov7670.FRAME_SECONDS < showing.start + showing.duration:
                shown += 1
                yield pixels
