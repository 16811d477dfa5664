import numpy as np
import pytest

from ffp.errors import FfpError
from ffp.video import Axis, Screen, Timing, tmds
from sim.chips.monitor import pictures

TIMING = Timing(
    across=Axis(sync=3, back_porch=2, active=8, front_porch=1), down=Axis(sync=2, back_porch=1, active=4, front_porch=1)
)
PICTURE = np.random.default_rng(0).integers(256, size=(4, 8, 3))


def frame(socket):
    syncs = np.full((8, 14), 3)
    syncs[:, :3] &= 2
    syncs[:2] &= 1
    if socket == "vga":
        samples = syncs << 24
        samples[3:7, 5:13] |= PICTURE @ [1, 1 << 8, 1 << 16]
        return samples
    samples = np.array(tmds.CONTROL_SYMBOLS)[syncs] + tmds.CONTROL_SYMBOLS[0] * (1 << 10 | 1 << 20)
    samples[3:7, 5:13] = sum(tmds.encode_lines(PICTURE[..., 2 - at]).astype(int) << 10 * at for at in range(3))
    return samples


def watch(socket, samples):
    whole = frame(socket).ravel()
    return list(pictures(np.hstack([whole[40:], samples.ravel(), whole[:9]]), Screen(socket=socket, timing=TIMING)))


@pytest.mark.parametrize("socket", ["dvi", "vga"])
def test_only_whole_frames_are_shown_and_a_lost_clock_is_refused(socket):
    assert np.array_equal(watch(socket, np.stack([frame(socket)] * 2)), [PICTURE] * 2)
    with pytest.raises(FfpError, match="a frame of 111 pixel clocks, not 112"):
        watch(socket, np.delete(frame(socket), 70))


@pytest.mark.parametrize(
    ("socket", "place", "flipped", "fault"),
    [
        ("vga", (4, 3), 1 << 24, "sync pulse is out of place, at clock 3 of line 4"),
        ("vga", (2, 0), 1 << 25, "sync pulse is out of place"),
        ("vga", (4, 13), 1 << 9, "not black"),
        ("dvi", (4, 2), 0x3FF, "sync pulse or the picture is out of place"),
        ("dvi", (4, 2), 0x3FF << 20, "green or red"),
        ("dvi", (5, 9), 0x2FF << 10, "in balance, at clock 9 of line 5"),  # it still decodes to the right byte
    ],
)
def test_each_fault_is_named(socket, place, flipped, fault):
    samples = frame(socket)
    samples[place] ^= flipped
    with pytest.raises(FfpError, match=fault):
        watch(socket, samples)
