"""The image's format, and what is refused. tests/hdl/control and tests/sim/faults have gateware carry it out."""

import zlib
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from boards import load_board
from ffp.engine import NetworkSizes
from ffp.errors import FfpError
from ffp.frame_memory import FrameStore
from ffp.sensor.image import build_tag, flash_image, start_up_steps
from ffp.sensor.registers import Settings
from ffp.sensor.report import Status
from ffp.sensor.sizes import SensorSizes
from ffp.sensor.spec import SensorSpec, oriented
from ffp.sensor.steps import MAX_PAYLOAD, Action, Step, When, encode, writes
from hdl.design import design_for
from host.images import rotated


@pytest.fixture(scope="module")
def spec():
    return design_for(load_board("de0nano").with_sensor()).spec


def test_the_format_is_as_the_manual_has_it():
    header, payload = bytes.fromhex("14 563412 0200 04"), b"\xab\xcd"
    crcs = [
        zlib.crc32(part, int.from_bytes(b"FFPS", "little")).to_bytes(4, "little") for part in (header, header + payload)
    ]
    step = Step(Action.RUN, 1, 0x123456, payload, Status.NO_CAMERA)
    assert encode([step]) == b"FFPS" + header + crcs[0] + payload + crcs[1]


def test_a_long_write_is_cut_into_whole_words():
    content = np.random.default_rng(0).bytes(MAX_PAYLOAD + 3)
    first, second = writes(Action.WRITE, 100, content)
    assert (first.payload + second.payload, second.argument) == (content + b"\0", 100 + MAX_PAYLOAD // 2)


@pytest.mark.parametrize("shape", [When.UPRIGHT, When.TURNED])
def test_no_program_lies_over_another(spec, shape):
    steps = start_up_steps(SensorSpec.chosen(), spec)
    loaded = steps[max(n for n, step in enumerate(steps) if step.action == Action.PROBE) :]
    spans = sorted(
        (step.argument, step.argument + len(step.payload) // 2)
        for step in loaded
        if step.action == Action.WRITE and step.option in (When.ALWAYS, shape)
    )
    assert len(spans) >= 4 and all(end <= start for (_, end), (start, _) in pairwise(spans))


def test_the_tag_follows_the_sizes_but_not_the_clock_or_the_address(spec):
    assert build_tag(replace(spec, network=NetworkSizes(lanes=32))) != build_tag(spec)
    assert build_tag(replace(spec, clock_mhz=80, sensor=SensorSizes(i2c_address=0x30))) == build_tag(spec)


def test_what_does_not_fit_is_refused(spec):
    with pytest.raises(FfpError, match="does not fit the flash from 0xff0000"):
        flash_image(SensorSpec.chosen(), replace(spec, sensor=SensorSizes(flash_address=0xFF0000)))
    small = replace(FrameStore.in_sdram(1 << 22), program_words=4096)
    with pytest.raises(FfpError, match="the networks' programs would take"):
        flash_image(SensorSpec.chosen(), replace(spec, sdram=None, block_ram=small))


@pytest.mark.parametrize("turns", range(4))
def test_a_picture_is_turned_as_by_rotate_and_then_mirrored_or_flipped(turns):
    grey = np.arange(24, dtype=np.uint8).reshape(4, 6)
    turned = rotated(grey, 90 * turns)
    assert np.array_equal(oriented(grey, Settings(turns=turns, mirror=1)), np.fliplr(turned))
    assert np.array_equal(oriented(grey, Settings(turns=turns, flip=1)), np.flipud(turned))
