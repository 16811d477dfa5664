import itertools
import json

import numpy as np
import pytest
from PIL import Image

from ffp.errors import FfpError
from host.baselines.mouth_tree.tree import WAVELENGTH, Mouth, gabor_amplitude, rank
from host.cli import main
from host.images import read_image
from host.sample import PHOTO


def face(skin, inside, teeth_rows=0):
    pixels = np.full((192, 192), skin, np.uint8)
    pixels[60:80, 40:150] = 0  # eyes, which lie above the lower third
    pixels[150:162, 66:126] = inside
    pixels[152 : 152 + teeth_rows, 70:122] = 255
    return pixels


def test_the_crop_is_the_mouth():
    rows, columns = Mouth.of(face(150, 60)).window
    np.testing.assert_allclose([rows.start, rows.stop, columns.start, columns.stop], [150, 162, 66, 126], atol=7)
    with pytest.raises(FfpError, match="no mouth"):
        Mouth.of(face(150, 150))


def test_gabor_answers_to_its_own_wavelength_alone():
    def amplitude(wavelength):
        return gabor_amplitude(np.tile(100 + 50 * np.sin(2 * np.pi * np.arange(64) / wavelength), (64, 1)))[32, 32]

    assert amplitude(WAVELENGTH) == pytest.approx(50 * np.pi, rel=0.02)  # half the swing, times the envelope's sum
    assert max(amplitude(WAVELENGTH / 3), amplitude(np.inf)) < 1


def test_teeth_are_counted_and_the_singular_values_hold_the_crops_energy():
    pixels = face(150, 60, teeth_rows=5)
    mouth = Mouth.of(pixels)
    assert mouth.measures["teeth"] == 5 * 52
    assert mouth.measures["svd_norm"] == pytest.approx(np.linalg.norm(pixels[mouth.window].astype(float)))


def test_four_mouths_are_ranked_in_any_order():
    faces = {"happy": face(170, 20, 7), "surprise": face(170, 0, 2), "sad": face(170, 140), "anger": face(120, 90)}
    measures = {emotion: Mouth.of(pixels).measures for emotion, pixels in faces.items()}
    for order in itertools.permutations(faces):
        assert rank([measures[emotion] for emotion in order]) == list(order)


def test_the_command_gives_each_emotion_once_and_needs_all_four(tmp_path, capsys):
    names = [str(tmp_path / f"{number}.png") for number in range(4)]
    for number, name in enumerate(names):
        Image.fromarray((read_image(PHOTO) * (1 - number / 6)).astype(np.uint8)).save(name)
    assert main(["mouth", *names, "--json", "--draw", str(tmp_path)]) == 0
    emotions = [json.loads(line)["emotion"] for line in capsys.readouterr().out.splitlines()]
    assert set(emotions[:2]) == {"happy", "surprise"} and emotions[2:] == ["sad", "anger"]
    assert (tmp_path / "0-mouths.png").exists()
    assert main(["mouth", *names[:3], "absent.png"]) == 1
    assert "absent.png" in capsys.readouterr().err
