import json

import cv2
import numpy as np
import pytest
from PIL import Image

from host.baselines.geometry.ellipses import Geometry
from host.baselines.geometry.rules import changes, emotion_of
from host.baselines.geometry.segmentation import lip_coloured
from host.cli import main
from host.images import read_image
from host.pipelines.upright import EYES, SIDE
from host.sample import PHOTO

SKIN, LIPS = (210, 165, 135), (180, 105, 100)


def cartoon(above, below, eye):
    face = np.full((SIDE, SIDE, 3), SKIN, np.uint8)
    for half, start in ((above, 180), (below, 0)):
        cv2.ellipse(face, (96, 155), (30, half), 0, start, start + 180, LIPS, -1)
    for centre in (EYES.left, EYES.right):
        cv2.ellipse(face, (round(centre.real), round(centre.imag)), (15, eye), 0, 0, 360, (30, 30, 30), -1)
    return face


def test_lip_colour_lies_between_the_parabolas():
    colours = np.array([LIPS, SKIN, (200, 60, 140), (255, 255, 255), (18, 10, 10), (0, 0, 0)], np.uint8)
    assert lip_coloured(colours).tolist() == [True, False, False, False, False, False]


def test_drawn_ellipses_are_measured_to_a_pixel():
    pixels = {name: value * EYES.spacing for name, value in Geometry.of(cartoon(9, 16, 7)).measures.items()}
    assert pixels == pytest.approx({"a": 30.5, "b1": 9.5, "b2": 16.5, "eye_a": 15.5, "b": 7.5}, abs=1)


def test_a_drawn_smile_is_happy():
    assert (
        emotion_of(changes(*(Geometry.of(cartoon(*sizes)).measures for sizes in ((9, 12, 7), (5, 18, 4))))) == "happy"
    )


@pytest.mark.parametrize(
    ("change", "emotion"),
    [
        ((0.05, -0.05, 0), "neutral"),
        ((0, 0.3, 0), "fear"),
        ((-0.2, 0.3, -0.2), "happy"),
        ((0.3, 0.3, 0), "surprise"),
        ((-0.3, -0.2, -0.15), "sad"),
        ((-0.5, -0.3, -0.2), "anger"),
        ((-0.2, -0.3, -0.5), "disgust"),
        ((-0.3, -0.2, -0.5), None),
        ((0, 0, 0.3), None),
    ],
)
def test_each_row_of_the_table(change, emotion):
    assert emotion_of(dict(zip(("b1", "b2", "b"), change, strict=True))) == emotion


def test_the_command_draws_what_it_measured_and_explains_failures(tmp_path, capsys):
    grey, blank = str(tmp_path / "grey.png"), str(tmp_path / "blank.png")
    Image.fromarray(read_image(PHOTO)).convert("L").save(grey)
    Image.new("RGB", (99, 99)).save(blank)
    assert main(["geometry", str(PHOTO), grey, blank, str(PHOTO), "--json", "--draw", str(tmp_path / "out")]) == 1
    no_colour, no_face, same = map(json.loads, capsys.readouterr().out.splitlines())
    assert "colour photo" in no_colour["error"] and "no face" in no_face["error"]
    assert same["emotion"] == "neutral"
    assert 0.25 < same["measures"]["b1"] + same["measures"]["b2"] < 0.45  # both lips, which the teeth part
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["astronaut-geometry.png"]
