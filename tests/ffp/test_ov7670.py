import numpy as np
import pytest

from ffp.ov7670 import Register, Settings


def test_the_flicker_steps_are_the_maker_s_for_30_frames_a_second():
    values = Settings().registers()
    assert [values[at] for at in (Register.BD50ST, Register.BD50MAX)] == [0x99, 2]
    assert [values[at] for at in (Register.BD60ST, Register.BD60MAX)] == [0x7F, 3]


@pytest.mark.parametrize("exposure_ms", [None, 5])
def test_gamma_has_a_curve_like_a_photo_s_and_the_exposure_has_targets(exposure_ms):
    values = Settings(exposure_ms=exposure_ms).registers()
    assert values[Register.COM13] & 0x80
    inputs = np.array([4, 8, 16, 32, 40, 48, 56, 64, 72, 80, 96, 112, 144, 176, 208])  # fixed by the chip
    curve = np.array([values[0x7B + point] for point in range(15)])
    assert (np.diff(curve) > 0).all()
    assert curve[3:] == pytest.approx(255 * (inputs[3:] / 255) ** (1 / 2.2), abs=10)
    assert curve[-1] + values[0x7A] * (256 - 208) / 64 == 256

    linux = {0x24: 0x95, 0x25: 0x33, 0x26: 0xE3, 0x9F: 0x78, 0xA0: 0x68, 0xAA: 0x94}
    assert {register: values[register] for register in linux} == linux
    order = list(values)
    assert all(order.index(register) < order.index(Register.COM8) for register in linux)
