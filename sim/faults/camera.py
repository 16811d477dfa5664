"""Faults of the camera and its wires. Each must show in the status or do no harm, and results must then come again."""

import numpy as np

from ffp import ov7670
from ffp.sensor.report import Status
from sim.chips.camera import HREF
from sim.faults import frames
from sim.faults.judge import Judge

_LONGEST_ABSENCE = 0.04  # seconds; several of the small camera's time limits


def in_frame(fault: frames.Fault, judge: Judge, rng: np.random.Generator) -> None:
    lines = len(judge.statuses)
    spoilt = judge.spoil_next_frame(lambda pins: fault(pins, rng), data_counts=fault is frames.data_glitch)
    judge.await_result()
    if not spoilt.reported and set(judge.statuses[lines:]) == {Status.OK.word}:
        raise AssertionError("the spoilt frame gave neither a result nor a fault")


def _at_any_moment(judge: Judge, rng: np.random.Generator) -> None:
    judge.run(rng.random() * (judge.board.frames[-1].start - judge.board.frames[-2].start))


def unplugged(judge: Judge, rng: np.random.Generator) -> None:
    _at_any_moment(judge, rng)
    judge.board.camera = None
    judge.await_status(Status.NO_CAMERA)
    judge.run(rng.random() * _LONGEST_ABSENCE)
    judge.plug_in_camera()
    judge.await_result()


def loose_plug(judge: Judge, rng: np.random.Generator) -> None:
    """Its clock and control bus are gone for a while, and it goes on where it was."""
    _at_any_moment(judge, rng)
    camera, judge.board.camera = judge.board.camera, None
    judge.run(rng.random() ** 3 * _LONGEST_ABSENCE)
    judge.board.camera = camera
    judge.await_result()


def reset(judge: Judge, rng: np.random.Generator) -> None:
    _at_any_moment(judge, rng)
    judge.board.reset_camera()
    judge.await_status(Status.CAMERA_RESET, Status.NO_CAMERA)
    judge.await_result()


def hidden_reset(judge: Judge, rng: np.random.Generator) -> None:
    """The frame keeps its shape, but from some line on it has the colour in the luma's place."""
    swapped_from = 0

    def swap_bytes(pins: np.ndarray) -> np.ndarray:
        nonlocal swapped_from
        lines = np.flatnonzero(pins & HREF).reshape(2 * judge.sizes.height, -1)
        places = lines[rng.integers(len(lines)) :].ravel()
        swapped_from, swapped = int(places[0]), pins.copy()
        swapped[places] = pins[places].reshape(-1, 2)[:, ::-1].ravel()
        return swapped

    judge.spoil_next_frame(swap_bytes).faces = None
    judge.run(max(judge.board.frames[-1].start + swapped_from / ov7670.CLOCK_HZ - judge.board.seconds, 0))
    assert judge.board.camera
    judge.board.camera.bus.reset()
    judge.await_status(Status.CAMERA_RESET, Status.NO_CAMERA)
    judge.await_result()
