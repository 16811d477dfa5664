import json

import cv2
import numpy as np
import pytest
from PIL import Image

from ffp.errors import FfpError
from ffp.skin import SKIN_MODELS
from host import Analyzer
from host.cli import main
from host.devices.model import ModelDevice
from host.images import read_image, to_grey
from host.pipelines.eyes.geometry import Eyes
from host.pipelines.paper.candidates import Candidate, best_of_each_face
from host.pipelines.paper.parts import EXPRESSION, PARTS, UNITS, load_paper_model, pool_slide
from host.sample import PHOTO

RGB = read_image(PHOTO)
FACE = RGB[56:143, 116:203]


@pytest.fixture(scope="module")
def paper():
    return Analyzer(pipeline="paper")


def test_the_shipped_networks_have_the_papers_shapes():
    networks = load_paper_model("paper").networks
    for part in PARTS:
        assert networks[part.name].shapes == ((25, 31, 1), (7, 8, 1), (2, 2, 1), (1, 1, 1 + len(part.units)))
    assert [shape[2] for shape in networks[EXPRESSION].shapes] == [12, 5, 7]


def test_the_astronaut_is_found_without_haar(paper, monkeypatch):
    reference = Analyzer().analyze(RGB)[0]
    monkeypatch.delattr(ModelDevice, "detect")
    analysis = paper.examine(RGB)
    (face,) = analysis.faces
    assert list(analysis.ran_on) == ["skin", "gabor", "parts", "classify"]
    assert face.keys() == reference.keys()
    assert np.abs(np.subtract(face.eyes, reference.eyes)).max() < 2
    assert face.emotion == "happy"
    assert sum(face.scores.values()) == pytest.approx(1)
    assert tuple(face.action_units) == UNITS
    assert face.action_units["AU25"] > 0.5 > face.action_units["AU4"]


def test_a_tilted_head_reads_as_an_upright_one(paper):
    tilted = cv2.warpAffine(RGB, cv2.getRotationMatrix2D((160, 100), -15, 1), (320, 240))
    (upright,), (face,) = paper.analyze(RGB), paper.analyze(tilted)
    assert face.roll_degrees == pytest.approx(upright.roll_degrees + 15, abs=3)
    assert face.action_units == pytest.approx(upright.action_units, abs=0.2)


def test_each_of_several_faces_is_found_largest_first(paper):
    picture = np.zeros((360, 800, 3), np.uint8)
    picture[:240, :320], picture[:, 320:] = RGB, cv2.resize(RGB, (480, 360))
    assert [face.box[0] > 320 for face in paper.analyze(picture)] == [True, False]
    assert len(Analyzer(pipeline="paper", min_size=110).analyze(picture)) == 1


@pytest.mark.parametrize(
    "picture",
    [to_grey(RGB), RGB[..., ::-1], RGB[:1, :1], RGB[:20], np.full((300, 300, 3), (200, 150, 120), np.uint8)],
    ids=["grey", "blue", "a pixel", "a strip", "a wall"],
)
def test_no_face_without_both_skin_and_eyes(paper, picture):
    assert paper.analyze(picture) == []


def test_a_cropped_face_needs_no_colour_and_has_more_confidence_than_noise(paper):
    (face,) = paper.analyze(to_grey(FACE), cropped=True)
    (noise,) = paper.analyze(np.random.default_rng(0).integers(0, 256, (87, 87), np.uint8), cropped=True)
    assert (face.box, face.emotion) == ([0, 0, 87, 87], "happy")
    assert face.confidence > 0.8 > noise.confidence


@pytest.mark.parametrize("skin", SKIN_MODELS)
def test_every_skin_model_finds_the_astronaut(skin):
    assert [face.emotion for face in Analyzer(pipeline="paper", skin=skin).analyze(RGB)] == ["happy"]


def test_adapting_finds_a_face_that_the_skin_model_missed():
    picture = np.hstack([RGB, (RGB * 0.35).astype(np.uint8)])
    picture[:, :320] = RGB * 0.6
    found = [len(Analyzer(pipeline="paper", skin="rgb", adapt_skin=adapt).analyze(picture)) for adapt in (False, True)]
    assert found == [1, 2]


def test_a_tie_goes_to_the_centre_and_a_clear_lead_does_not():
    middle, aside = Eyes(30 + 50j, 70 + 50j), Eyes(5 + 30j, 45 + 30j)
    for lead, winner in ((0.0, middle), (1.0, aside)):
        assert [
            kept.eyes for kept in best_of_each_face([Candidate(aside, lead), Candidate(middle, 0)], (100, 100))
        ] == [winner]


def test_a_slide_takes_its_units_from_where_the_part_is():
    pyramid = load_paper_model("paper").networks["nose"]
    outputs = np.full((1, 8, 8, 4), -128)
    outputs[0, 2, 5] = 127, 10, 20, 30
    assert pool_slide(pyramid, outputs).tolist() == [[127 - round(16 * np.log(64)), 10, 20, 30]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pipeline": "paper", "model": "default"}, "default: the paper pipeline needs a pyramid"),
        ({"model": "paper"}, "it is for --pipeline paper"),
        ({"pipeline": "paper", "scale_factor": 1.1}, "--scale-factor is an option of --pipeline default"),
        ({"skin": "rgb"}, "--skin is an option of --pipeline paper"),
        ({"pipeline": "paper", "skin": "tan"}, "the skin models are"),
        ({"pipeline": "fast"}, "the pipelines are"),
    ],
)
def test_options_that_do_not_go_together_are_refused(options, cause):
    with pytest.raises(FfpError, match=cause):
        Analyzer(**options)


@pytest.mark.parametrize(("pipeline", "panels"), [("default", 4), ("paper", 5)])
def test_stages_are_drawn_side_by_side_and_change_no_result(tmp_path, capsys, pipeline, panels):
    Image.fromarray(RGB[:1, :1]).save(tmp_path / "dot.png")
    call = ["analyze", str(PHOTO), str(tmp_path / "dot.png"), "--json", "--pipeline", pipeline]
    assert main([*call, "--stages"]) == 2
    assert main([*call, "--stages", "--draw", str(tmp_path / "out")]) == 0
    assert json.loads(capsys.readouterr().out.splitlines()[0])["faces"] == Analyzer(pipeline=pipeline).analyze(RGB)
    with Image.open(tmp_path / "out" / "astronaut.jpg") as sheet:
        assert panels - 1 < sheet.width / 480 < panels
