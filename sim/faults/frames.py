"""What bad wires do to a camera's frame. Each fault takes the pins on every pixel clock, and gives them spoilt."""

from collections.abc import Callable

import numpy as np

from sim.chips.camera import HREF, VSYNC

Fault = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _in_picture(pins: np.ndarray, rng: np.random.Generator) -> int:
    return int(rng.choice(np.flatnonzero(pins & HREF)))


def _line_clocks(pins: np.ndarray) -> int:
    starts = np.flatnonzero(np.diff(pins & HREF) == HREF)
    return int(starts[1] - starts[0])


def _inverted(pins: np.ndarray, bits: int, start: int, clocks: int) -> np.ndarray:
    spoilt = pins.copy()
    spoilt[start : start + clocks] ^= bits
    return spoilt


def torn(pins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The next frame begins in the middle of this one."""
    return pins[: _in_picture(pins, rng)]


def lost_lines(pins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    start = _in_picture(pins, rng)
    return np.delete(pins, slice(start, start + int(rng.integers(1, 4)) * _line_clocks(pins)))


def extra_lines(pins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    start = _in_picture(pins, rng)
    return np.insert(pins, start, np.tile(pins[start : start + _line_clocks(pins)], rng.integers(1, 4)))


def lost_clocks(pins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    start = _in_picture(pins, rng)
    return np.delete(pins, slice(start, start + int(rng.integers(1, 9))))


def extra_clocks(pins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The pixel clock rings."""
    at = _in_picture(pins, rng)
    return np.insert(pins, at, np.repeat(pins[at], rng.integers(1, 9)))


def href_glitch(pins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _inverted(pins, HREF, int(rng.integers(len(pins))), int(rng.integers(1, 9)))


def vsync_glitch(pins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _inverted(pins, VSYNC, int(rng.integers(len(pins))), int(rng.integers(1, 9)))


def stuck_sync(pins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """HREF or VSYNC stays low or high for the whole frame."""
    bit = np.uint16(rng.choice([HREF, VSYNC]))
    return pins | bit if rng.integers(2) else pins & ~bit


def data_glitch(pins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Nothing on the pins shows this fault, so the frame that counts is the spoilt one."""
    return _inverted(pins, int(rng.integers(1, 256)), _in_picture(pins, rng), int(rng.integers(1, 200)))


FAULTS: tuple[Fault, ...] = (
    *(torn, lost_lines, extra_lines, lost_clocks, extra_clocks),
    *(href_glitch, vsync_glitch, stuck_sync, data_glitch),
)
