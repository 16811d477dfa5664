import importlib.util
import json
import os
from pathlib import Path

import av
import numpy as np
import pytest
import scipy.signal
import soundfile
import soxr

from bench.speech import LINES, through_line
from host.cli import main
from host.speech import audio, measures, telephone
from host.speech.features import FEATURES, describe, describe_telephone
from host.speech.listener import Listener
from host.speech.measures import RATE
from training.speech.__main__ import main as train

EMODB = {"W": "anger", "F": "happy", "T": "sad", "N": "neutral"}
RELEASED_SCORES = [[7e-05, 7e-05, 0.999, 0.00086], [2e-05, 0.00555, 0.99441, 2e-05]]  # as ed786d0 computed them


def voice(hertz=120.0, seed=0, seconds=1.0):
    """Syllables of one vowel, on a wavering pitch."""
    rng, time = np.random.default_rng(seed), np.arange(int(seconds * RATE)) / RATE
    phase = np.cumsum(hertz * (1 + 0.1 * np.sin(7 * time + seed))) / RATE
    poles = np.exp((2j * np.array([600, 1200, 2500]) - 120) * np.pi / RATE)
    sound = scipy.signal.lfilter([1, -1], np.poly([*poles, *poles.conj()]), phase % 1) * np.sin(10 * time) ** 2
    return (0.5 * sound / np.abs(sound).max() + rng.normal(0, 0.003, len(time))).astype(np.float32)


@pytest.fixture(autouse=True)
def in_a_folder_with_a_recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", voice(), RATE)


@pytest.fixture
def listen(capsys):
    def run(*arguments):
        capsys.readouterr()
        status = main(["listen", "--json", *arguments])
        return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype"),
    [
        ("b.wav", 44101, 2, "PCM_24"),
        ("b.wav", 8000, 1, "ULAW"),
        ("é b.WAV", 96000, 6, "FLOAT"),
        ("b.wav", 16000, 1, "PCM_U8"),
        ("b.wav", 16000, 2, "DOUBLE"),
        ("b.ogg", 16000, 8, None),
        ("b.aiff", 16000, 2, None),
        ("b.flac", 22050, 2, None),
        ("b.ogg", 48000, 2, None),
        ("b.mp3", 44100, 2, None),
        ("b.mp3", 16000, 1, None),
    ],
)
def test_every_format_rate_and_layout_gives_the_same_sound(name, rate, channels, subtype):
    original = voice(seconds=2)
    soundfile.write(name, np.tile(soxr.resample(original, RATE, rate)[:, None], channels), rate, subtype)
    decoded = audio.read_audio(name)
    assert len(decoded) == len(original)
    assert np.corrcoef(decoded, original)[0, 1] > 0.99
    assert np.abs(decoded - original).max() < 0.1


@pytest.mark.parametrize("length", [bytes(4), b"\xff" * 4])
def test_a_wav_file_that_was_streamed_states_no_length(length):
    content = Path("a.wav").read_bytes()
    Path("streamed.wav").write_bytes(content[:4] + length + content[8:40] + length + content[44:] + b"\0")
    np.testing.assert_array_equal(audio.read_audio("streamed.wav"), audio.read_audio("a.wav"))


@pytest.mark.parametrize(("format", "codec"), [("ipod", "aac"), ("webm", "libopus"), ("adts", "aac")])
def test_a_phone_s_or_a_browser_s_recording_is_known_by_its_content(format, codec):
    Path("in").mkdir()
    frame = av.AudioFrame.from_ndarray(voice()[None], "fltp", "mono")
    frame.pts, frame.sample_rate = 0, RATE
    with av.open("in/memo", "w", format) as container:
        stream = container.add_stream(codec, RATE, layout="mono")
        container.mux(stream.encode(frame) + stream.encode())
    [source] = audio.find_recordings(["in"])
    decoded = audio.read_audio(source.name)
    assert scipy.signal.correlate(decoded, voice()).max() > 0.9 * np.linalg.norm(decoded) * np.linalg.norm(voice())


def test_a_flac_file_that_was_streamed_states_no_length():
    soundfile.write("b.flac", voice(), RATE)
    content = Path("b.flac").read_bytes()
    Path("streamed.flac").write_bytes(content[:22] + bytes(4) + content[26:])
    np.testing.assert_array_equal(audio.read_audio("streamed.flac"), audio.read_audio("b.flac"))


def test_an_mp3_of_variable_rate_that_states_no_length_is_read_to_its_end():
    soundfile.write("b.mp3", np.pad(voice(), (0, 3 * RATE)), RATE)
    content = Path("b.mp3").read_bytes()
    Path("streamed.mp3").write_bytes(content[content.index(content[:2], 100) :] + b"APETAGEX" + bytes(range(200)) * 9)
    assert 4 <= len(audio.read_audio("streamed.mp3")) / RATE < 4.2


def test_loudness_offset_and_silence_around_a_voice_do_not_count():
    with Listener() as listener:
        scaling = listener.model.full_band.scaling
    plain, changed = (describe(samples) for samples in (np.pad(voice(), 800), np.pad(voice() / 10, 48000) + 0.01))
    assert plain.shape == (FEATURES,)
    assert np.abs((plain - changed) * scaling.gain).max() < 1


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(0),
        np.zeros(RATE),
        np.full(RATE, 0.2),
        np.random.default_rng(0).normal(0, 1e-4, RATE),
        np.random.default_rng(0).normal(0, 0.1, RATE),
        0.01 * np.sin(np.arange(RATE) * 2 * np.pi * 100 / RATE),
        voice()[:800],
    ],
    ids=["empty", "zeros", "offset", "hiss", "noise", "hum", "a blip"],
)
def test_silence_has_no_emotion(listen, samples):
    soundfile.write("b.wav", samples, RATE)
    status, [heard] = listen("b.wav")
    assert (status, heard["emotion"], heard["scores"]) == (0, None, None)


def test_bad_files_are_named_and_the_others_go_on(listen, monkeypatch):
    monkeypatch.setattr(audio, "MAX_MINUTES", 0.05)
    Path("text.wav").write_text("not audio")
    Path("empty").mkdir()
    soundfile.write("nan.wav", np.full(99, np.nan), RATE, "FLOAT")
    soundfile.write("long.wav", np.zeros(4 * RATE), RATE)
    causes = {"text.wav": "not a rec", "no.wav": "No such", "empty": "no rec", "nan.wav": "finite", "long.wav": "limit"}
    status, [*failed, heard] = listen(*causes, "a.wav")
    assert status == 1
    for line, (name, cause) in zip(failed, causes.items(), strict=True):
        assert line["source"] == name and name in line["error"] and cause in line["error"]
    assert set(heard["scores"]) == {"neutral", "happy", "sad", "anger"}
    assert sum(heard["scores"].values()) == pytest.approx(1)


@pytest.mark.parametrize("line", LINES.values(), ids=LINES)
def test_a_call_goes_to_the_telephone_network_which_hears_every_line_alike(line):
    with Listener() as listener:
        model = listener.model
    assert model.prepare(voice())[0] is model.full_band
    classifier, features = model.prepare(through_line(voice(), *line))
    assert classifier is model.telephone
    assert np.median(np.abs(features - describe_telephone(voice())) * classifier.scaling.gain) < 8  # 1/4 deviation


def test_the_pitch_of_a_call_is_not_its_strongest_harmonic():
    time = np.arange(RATE) / RATE
    sound = sum(gain * np.sin(2 * np.pi * 200 * number * time) for number, gain in ((2, 0.15), (3, 1), (4, 0.15)))
    plain, restored = (measures.pitch(one[None, 8000:8640])[0][0] for one in telephone.common_band(sound))
    assert plain > 500 and restored == pytest.approx(200, rel=0.01)


def test_a_long_call_is_filtered_without_seams(monkeypatch):
    whole = telephone.common_band(voice(seconds=2))
    monkeypatch.setattr(telephone, "_BLOCK", 7001)
    np.testing.assert_allclose(telephone.common_band(voice(seconds=2)), whole, atol=1e-3)


def test_a_model_of_the_first_release_gives_the_scores_that_it_gave():
    with Listener(model=Path(__file__).parents[2] / "stored/version-1/speech.ffp") as listener:
        heard = [listener.listen(sound)["scores"] for sound in (voice(), np.convolve(voice(260), np.hanning(9) / 4))]
    assert [list(scores.values()) for scores in heard] == [pytest.approx(row, abs=1e-4) for row in RELEASED_SCORES]


def test_a_face_model_and_a_missing_extra_are_explained(capsys, monkeypatch):
    assert main(["listen", "a.wav", "--model", "default"]) == 2
    assert "not a speech model" in capsys.readouterr().err
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "soxr" else name)
    assert main(["listen", "a.wav"]) == 2
    assert "pip install 'ffp-vision[speech]'" in capsys.readouterr().err


def test_the_gateware_gives_the_scores_of_the_model(listen):
    (_, [expected]), (_, [heard]) = listen("a.wav"), listen("a.wav", "--device", "sim")
    assert heard["scores"] == expected["scores"]
    assert heard["ran_on"] == {"classify": "sim"} and heard["cycles"]["classify"] > 0


def test_a_model_trained_on_class_folders_names_new_recordings(listen):
    for name, hertz in (("low", 100), ("high", 260)):
        Path("data", name).mkdir(parents=True)
        soundfile.write(f"{name}.wav", voice(hertz, seed=9), RATE)
        soundfile.write(f"{name} call.wav", through_line(voice(hertz, seed=9), 6, 8000, "ULAW"), RATE)
        for seed in range(3):
            soundfile.write(f"data/{name}/{seed}.flac", voice(hertz, seed), RATE)
    assert train(["--data", "data", "--out", "own.ffp"]) == 0
    lines = listen("low.wav", "high.wav", "low call.wav", "high call.wav", "--model", "own.ffp")[1]
    assert [line["emotion"] for line in lines] == ["low", "high"] * 2


@pytest.mark.skipif("FFP_DATA" not in os.environ, reason="FFP_DATA names no data folder")
def test_the_shipped_model_suits_the_features_even_from_stereo_mp3(listen):
    clips = sorted(Path(os.environ["FFP_DATA"], "emodb", "wav").iterdir())[::10]
    for clip in clips:
        soundfile.write(f"{clip.stem}.mp3", np.tile(soxr.resample(*soundfile.read(clip), 44100)[:, None], 2), 44100)
    _, lines = listen(*(f"{clip.stem}.mp3" for clip in clips))
    assert np.mean([line["emotion"] == EMODB[line["source"][5]] for line in lines]) > 0.85


@pytest.mark.skipif("FFP_DATA" not in os.environ, reason="FFP_DATA names no data folder")
def test_the_shipped_model_knows_its_clips_by_telephone():
    clips = sorted(Path(os.environ["FFP_DATA"], "emodb", "wav").iterdir())[::10]
    with Listener() as listener:
        heard = [listener.listen(through_line(audio.read_audio(clip), 6, 8000, "ULAW"))["emotion"] for clip in clips]
    assert np.mean([said == EMODB[clip.name[5]] for said, clip in zip(heard, clips, strict=True)]) > 0.85
