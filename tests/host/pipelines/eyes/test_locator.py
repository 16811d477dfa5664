import math

import cv2
import numpy as np
import pytest

from ffp.model_file import CLASSES, CLASSIFIER, Model, load_model, save_model
from host import Analyzer
from host.images import read_image, to_grey
from host.sample import PHOTO
from training.heads import with_heads

RGB = read_image(PHOTO)
PUPILS = np.array([[140.3, 87.4], [180.3, 89.7]])
TOLERANCE = 0.1 * math.dist(*PUPILS)


@pytest.fixture(scope="module", params=["refined", "template alone"])
def analyzer(request, tmp_path_factory):
    if request.param == "refined":
        return Analyzer()
    network, path = load_model("default").classifier, tmp_path_factory.mktemp("model") / "classes.ffp"
    save_model(Model({CLASSIFIER: with_heads(network, [h for h in network.heads if h.name == CLASSES])}), path)
    return Analyzer(model=path)


@pytest.mark.parametrize(("degrees", "zoom"), [(0, 1), (12, 1), (-12, 1.3), (0, 0.6), (0, 5)])
def test_the_eyes_and_the_roll_follow_the_picture(analyzer, degrees, zoom):
    matrix = cv2.getRotationMatrix2D((160, 100), -degrees, 1) * zoom
    picture = cv2.warpAffine(RGB, matrix, (round(320 * zoom), round(240 * zoom)))
    face = analyzer.analyze(picture)[0]
    expected = np.column_stack([PUPILS - 0.5, [1, 1]]) @ matrix.T + 0.5
    assert np.linalg.norm(face.eyes - expected, axis=1).max() < TOLERANCE * zoom
    assert face.roll_degrees == pytest.approx(3.5 + degrees, abs=3)


def test_a_dark_picture_has_the_same_eyes(analyzer):
    (face,) = analyzer.analyze(RGB[56:143, 116:203] // 8, cropped=True)
    assert np.abs(face.eyes - (PUPILS - [116, 56])).max() < TOLERANCE


def test_a_blank_crop_has_no_eyes_and_no_distance():
    analyzer = Analyzer(fov=60)
    (face,) = analyzer.analyze(np.full((48, 48), 90, np.uint8), cropped=True)
    assert face.eyes is face.mouth is face.roll_degrees is face.distance_cm is face.zone is None


def test_units_come_only_from_a_model_that_has_them(analyzer):
    (face,) = analyzer.analyze(RGB)
    if len(analyzer.pipeline.model.classifier.heads) == 1:
        assert face.action_units is None
    else:
        assert face.action_units["AU12"] > 0.5


@pytest.mark.parametrize("tint", [(1, 1, 1), (0.4, 1, 0.5), (0.4, 0.6, 1), (0.3, 0.2, 0.15)])
def test_colour_never_costs_the_default_pipeline_a_face(tint):
    picture = (RGB * tint).astype(np.uint8)
    assert Analyzer().analyze(picture) == Analyzer().analyze(to_grey(picture)) != []
