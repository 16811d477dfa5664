import librosa
import numpy as np
import pytest
import scipy.linalg
import scipy.signal

from host.speech import measures
from host.speech.measures import RATE

TIME = np.arange(640) / RATE


def tone(hertz, amplitude=1.0):
    return amplitude * np.sin(2 * np.pi * hertz * TIME + 0.3)[None]


@pytest.fixture
def frames():
    return scipy.signal.lfilter([1], [1, -1.2, 0.6], np.random.default_rng(0).normal(size=(5, 512)))


def test_emphasis_is_a_high_pass_under_a_hamming_window(frames):
    expected = scipy.signal.lfilter([1, -0.97], [1], frames)[:, 1:] * scipy.signal.windows.hamming(511)
    np.testing.assert_allclose(measures.emphasised(frames), expected, atol=1e-12)


def test_mfcc_agrees_with_librosa(frames):
    settings = {"n_fft": 512, "hop_length": 512, "window": "boxcar", "center": False, "htk": True, "mel_norm": None}
    expected = librosa.feature.mfcc(y=frames.ravel(), sr=RATE, n_mfcc=13, n_mels=26, **settings)
    np.testing.assert_allclose(measures.mfcc(measures.mel_power(frames), 13), expected.T, atol=1e-4)


def test_levinson_durbin_agrees_with_scipy(frames):
    for frame, found in zip(frames, measures.lpc(frames, 16), strict=True):
        lags = np.correlate(frame, frame, "full")[511:528]
        np.testing.assert_allclose(found, [1, *-scipy.linalg.solve_toeplitz(lags[:-1], lags[1:])], atol=1e-7)


def test_lpcc_is_the_cepstrum_of_the_all_pole_filter(frames):
    tract = measures.lpc(frames, 16)
    expected = 2 * np.fft.irfft(-np.log(np.abs(np.fft.rfft(tract, 8192))))[:, 1:13]
    np.testing.assert_allclose(measures.lpcc(tract, 12), expected, atol=1e-9)


@pytest.mark.parametrize("hertz", [65, 110, 233.3, 580])
@pytest.mark.parametrize("harmonics", [(1,), (1, 2, 3, 4), (2, 3, 4)])
def test_pitch_is_the_fundamental_even_if_that_is_missing(hertz, harmonics):
    found, aperiodicity = measures.pitch(sum(tone(hertz * harmonic) for harmonic in harmonics))
    assert found[0] == pytest.approx(hertz, rel=0.005)
    assert aperiodicity[0] < 0.1


def test_noise_and_silence_are_aperiodic():
    frames = np.random.default_rng(0).normal(size=(9, 640)) * np.arange(9)[:, None]
    assert measures.pitch(frames)[1].min() > 0.6


@pytest.mark.parametrize("resonances", [(730, 1090, 2440), (300, 2290, 3010)])
def test_formants_are_the_resonances_of_a_synthetic_vowel(resonances):
    poles = np.exp((2j * np.array(resonances) - 80) * np.pi / RATE)
    pulses = scipy.signal.lfilter([1], [1, -0.97], np.arange(2000) % 160 == 0)
    vowel = scipy.signal.lfilter([1], np.poly([*poles, *poles.conj()]), pulses)[None, -401:]
    found = measures.formants(measures.lpc(measures.emphasised(vowel), 16), 3)
    np.testing.assert_allclose(found[0], resonances, atol=30)


def test_teager_energy_of_a_tone():
    assert measures.teager_energy(tone(500, 0.3))[0] == pytest.approx((0.3 * np.sin(2 * np.pi * 500 / RATE)) ** 2)


def test_a_tone_crosses_each_level_within_its_swing_twice_a_period():
    assert measures.level_crossings(tone(500), (-1, 0, 1))[0] == pytest.approx(1000, rel=0.03)
    assert measures.level_crossings(tone(500), (0, 1.5))[0] == pytest.approx(500, rel=0.03)


def test_a_tone_travels_four_amplitudes_a_period():
    assert measures.track_length(tone(200, 0.3))[0] == pytest.approx(4 * 0.3 * 200, rel=0.01)
