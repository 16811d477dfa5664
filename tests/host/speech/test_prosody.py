import numpy as np
import pytest

from host.speech import prosody


@pytest.mark.parametrize("seconds", [3, 40])
@pytest.mark.parametrize(("hertz", "row"), [(3, 1), (6, 2), (24, 4)])
def test_a_swing_shows_at_its_rate_with_its_power_however_long_it_lasts(seconds, hertz, row):
    swing = 10 * np.sin(2 * np.pi * hertz * np.arange(seconds * prosody.FRAME_RATE) / prosody.FRAME_RATE)
    levels = np.column_stack([swing, np.full_like(swing, -5)])
    power = np.exp(prosody.modulation(levels, np.ones(len(swing), bool))).reshape(-1, 2)
    assert power[row, 0] == pytest.approx(swing.var() / 2, rel=0.1)  # the other half lies at negative rates
    assert np.delete(power[:, 0], row).max() < 1 and power[:, 1].max() < 1e-6


def test_silence_around_a_voice_adds_no_swing():
    levels, active = np.random.default_rng(0).normal(0, 5, (200, 2)), np.ones(200, bool)
    padded = prosody.modulation(np.pad(levels, ((90, 70), (0, 0)), constant_values=-90), np.pad(active, (90, 70)))
    np.testing.assert_array_equal(padded, prosody.modulation(levels, active))


def test_octave_jumps_are_mended_and_a_real_rise_is_kept():
    tune, voiced = np.linspace(0, 14, 200), np.arange(200) % 50 > 5
    tracked = np.where(voiced, tune, 30)
    tracked[20:26] += 12
    tracked[120:123] -= 12
    np.testing.assert_allclose(prosody.without_octave_jumps(tracked, voiced)[voiced], tune[voiced])
