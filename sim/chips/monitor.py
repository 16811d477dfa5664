"""A model of a monitor, which makes pictures of a DVI or VGA cable's signals and checks their timing."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from amaranth import Cat, Value
from amaranth.lib import wiring

from ffp.errors import FfpError
from ffp.video import Axis, Screen, tmds


def packed(pins: wiring.PureInterface) -> Value:
    """The sample that a monitor takes of a design's video pins."""
    return Cat(value for _, _, value in pins.signature.flatten(pins))


def pictures(samples: np.ndarray, screen: Screen) -> Iterator[np.ndarray]:
    """The RGB pixels of each whole frame in `samples`, which has the `packed` pins for each pixel clock.

    A frame runs from one fall of VSYNC to the next. Raises FfpError on the first that is not exactly as it should be.
    """
    timing, is_dvi = screen.timing, screen.socket == "dvi"
    bits = tmds.SYMBOL_BITS if is_dvi else 8
    channels = np.stack([samples >> bits * channel & (1 << bits) - 1 for channel in range(3)]).astype(np.int16)
    syncs_n = _control_bits(channels[0]) if is_dvi else samples >> 3 * bits & 3
    in_vsync = np.isin(syncs_n, (0, 1))
    for start, end in pairwise(np.flatnonzero(in_vsync[1:] & ~in_vsync[:-1]) + 1):
        if end - start != timing.frame_clocks:
            raise FfpError(f"the monitor got a frame of {end - start:,} pixel clocks, not {timing.frame_clocks:,}")
        shape = timing.down.total, timing.across.total
        yield _picture(channels[:, start:end].reshape(3, *shape), syncs_n[start:end].reshape(shape), screen)


def _control_bits(symbols: np.ndarray) -> np.ndarray:
    """-1 for a symbol that is not a control symbol."""
    return np.select([symbols == symbol for symbol in tmds.CONTROL_SYMBOLS], range(4), -1)


def _parts(axis: Axis) -> tuple[np.ndarray, np.ndarray]:
    """Where the sync is high, and where the picture is."""
    places = np.arange(axis.total)
    return places >= axis.sync, (places >= axis.start) & (places < axis.end)


def _picture(channels: np.ndarray, syncs_n: np.ndarray, screen: Screen) -> np.ndarray:
    (hsync_n, columns), (vsync_n, lines) = _parts(screen.timing.across), _parts(screen.timing.down)
    active, expected = lines[:, None] & columns, vsync_n[:, None] << 1 | hsync_n
    shown = channels[:, lines][:, :, columns]
    if screen.socket == "vga":
        _refuse(syncs_n != expected, "a sync pulse is out of place")
        _refuse(channels.any(axis=0) & ~active, "a colour is not black outside the picture")
        return np.moveaxis(shown, 0, -1).astype(np.uint8)

    _refuse(syncs_n != np.where(active, -1, expected), "a sync pulse or the picture is out of place")
    _refuse((_control_bits(channels[1:]) != np.where(active, -1, 0)).any(axis=0), "green or red is out of step")
    pixels, miscoded = tmds.decode(shown), np.zeros_like(active)
    miscoded[active] = (tmds.encode_lines(pixels) != shown).any(axis=0).ravel()
    _refuse(miscoded, "a TMDS symbol is not the one that keeps the line in balance")
    return np.moveaxis(pixels[::-1], 0, -1)


def _refuse(wrong: np.ndarray, fault: str) -> None:
    if wrong.any():
        line, clock = np.argwhere(wrong)[0]
        raise FfpError(f"the monitor lost the picture: {fault}, at clock {clock} of line {line}")
