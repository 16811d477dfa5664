import cmath
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ffp import frame_store
from ffp.detector.file import load_detector, model_of
from ffp.errors import FfpError
from ffp.model_file import save_model
from host import Analyzer
from host.devices.device import Frame
from host.images import read_image, to_grey
from host.pipelines.finding.haar import HaarFinder
from host.pipelines.finding.pyramid import tiles
from host.results import Analysis
from host.sample import PHOTO

GREY = to_grey(read_image(PHOTO))


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(fov=60)


@pytest.fixture(scope="module")
def reference():
    """Her eyes and mouth, as the other detector's pipeline finds them."""
    (face,) = Analyzer(detector="haar").analyze(GREY)
    return [complex(*point) for point in (*face.eyes, face.mouth)]


def placed(reference, turn, centre, size):
    """The portrait, multiplied by `turn` about her eyes' middle, which goes to `centre`; and where her eyes go."""
    shift = centre - (reference[0] + reference[1]) / 2 * turn
    source = cv2.GaussianBlur(GREY, (0, 0), 0.4 / abs(turn)) if abs(turn) < 1 else GREY
    corner = shift + (turn - 1) * (0.5 + 0.5j)
    matrix = np.array([[turn.real, -turn.imag, corner.real], [turn.imag, turn.real, corner.imag]])
    return cv2.warpAffine(source, matrix, size, borderValue=128), [eye * turn + shift for eye in reference[:2]]


def eye_error(face, eyes):
    return max(abs(complex(*found) - eye) for found, eye in zip(face.eyes, eyes, strict=True)) / abs(eyes[1] - eyes[0])


@pytest.mark.parametrize("degrees", [-45, -25, 0, 30, 45])
def test_a_tilted_face_is_found_and_read_upright(analyzer, reference, degrees):
    grey, eyes = placed(reference, cmath.rect(1, math.radians(degrees)), 160 + 110j, (320, 240))
    (face,) = analyzer.analyze(grey)
    assert (face.emotion, face.facing) == ("happy", True)
    assert face.confidence > 0.9
    assert eye_error(face, eyes) < 0.1


def test_a_dim_face_is_found(analyzer):
    noise = np.random.default_rng(0).normal(0, 2, GREY.shape)
    (face,) = analyzer.analyze(np.rint(GREY * 0.15 + noise).clip(0, 255).astype(np.uint8))
    assert face.emotion == "happy"


@pytest.mark.parametrize(
    ("spacing", "size"), [(7.5, (320, 240)), (85, (320, 240)), (57, (640, 480)), (170, (640, 480)), (450, (1500, 1300))]
)
def test_a_face_of_any_size_is_found_once(analyzer, reference, spacing, size):
    scale = spacing / abs(reference[1] - reference[0])
    grey, eyes = placed(reference, complex(scale), complex(size[0] / 2, size[1] * 0.4), size)
    (face,) = analyzer.analyze(grey)
    assert eye_error(face, eyes) < (0.25 if spacing < 10 else 0.1)
    assert 1.8 * spacing < face.box[2] < 2.8 * spacing


def test_a_crowd_across_tiles_has_each_face_once(analyzer, reference):
    head, eyes = placed(reference, complex(22 / abs(reference[1] - reference[0])), 45 + 40j, (90, 100))
    faces = analyzer.analyze(np.tile(head, (2, 24)))
    cells = sorted((int(face.eyes[0][1] // 100), int(face.eyes[0][0] // 90)) for face in faces)
    assert cells == list(np.ndindex(2, 24))
    assert all(abs(complex(face.eyes[0][0] % 90, face.eyes[0][1] % 100) - eyes[0]) < 3 for face in faces)


@pytest.mark.parametrize("size", [(2048, 9), (1025, 1025), (1793, 700), (300, 4000), (3001, 2003)])
def test_some_tile_answers_for_every_face_and_holds_it_whole(size):
    cut, rng = list(tiles(Frame(np.zeros(size[::-1], np.uint8)))), np.random.default_rng(0)
    assert all(frame_store.fits(*tile.frame.size) for tile in cut)

    def holds(tile, centre, side):
        centre, side = (centre - tile.corner) / tile.scale, side / tile.scale
        spans = zip((centre.real, centre.imag), tile.frame.size, strict=True)
        return tile.answers_for(centre, side) and all(side / 2 - 1 <= at <= end - side / 2 + 1 for at, end in spans)

    for side in np.geomspace(8, min(size), 200):
        centre = complex(*rng.uniform(side / 2, np.array(size) - side / 2 + 1e-6))
        assert any(holds(tile, centre, side) for tile in cut)


def test_a_face_upside_down_is_none_until_it_is_rotated(analyzer):
    assert analyzer.analyze(GREY[::-1, ::-1]) == []
    assert Analyzer(fov=60, rotate=180).analyze(GREY[::-1, ::-1]) == analyzer.analyze(GREY)


def test_a_cropped_picture_has_eyes_only_if_it_is_a_face(analyzer):
    x, y, width, height = analyzer.analyze(GREY)[0].box
    (face,) = analyzer.analyze(GREY[y : y + height, x - 8 : x + width + 8], cropped=True)
    assert face.confidence > 0.9
    assert face.eyes
    assert face.distance_cm
    noise = np.random.default_rng(0).integers(0, 256, (90, 70), np.uint8)
    for picture in (noise, np.full((48, 48), 255, np.uint8), GREY[-90:, :90], noise[:1, :1]):
        (thing,) = analyzer.analyze(picture, cropped=True)
        assert thing.confidence < 0.2
        assert (thing.eyes, thing.distance_cm, thing.facing) == (None, None, None)


def test_a_detector_that_learned_no_eyes_stretches_no_face_and_keeps_no_range(tmp_path):
    save_model(model_of(replace(load_detector("neural"), finds_eyes=False), {}), path := tmp_path / "boxes.ffp")
    analyzer = Analyzer(detector=path)
    (found,) = analyzer.pipeline.finder.find(analyzer.device, Frame(GREY), Analysis())
    assert found.box[2] < 0.9 * found.box[3]
    _, crop = found.cut(Frame(GREY), analyzer.pipeline.model.classifier)
    assert crop.across[0] == crop.down[1]
    assert [(face.emotion, face.eyes) for face in analyzer.analyze(GREY)] == [("happy", None)]
    with pytest.raises(FfpError, match="--range needs the eyes"):
        Analyzer(detector=path, fov=60, range=(10, 500))


def test_the_least_confidence_and_size_are_kept_to(analyzer):
    (face,) = analyzer.analyze(GREY)
    for options, count in [
        ({"min_confidence": face.confidence}, 1),
        ({"min_confidence": (face.confidence + 1) / 2}, 0),
        ({"min_size": face.box[3] - 2}, 1),
        ({"min_size": face.box[3] + 2}, 0),
    ]:
        assert len(Analyzer(**options).analyze(GREY)) == count


@pytest.mark.parametrize(
    "option", [{"detector": "haar"}, {"cascade": "frontalface_alt"}, {"scale_factor": 1.2}, {"min_neighbors": 0}]
)
def test_a_cascade_s_option_chooses_the_cascade(option):
    analyzer = Analyzer(**option)
    assert isinstance(analyzer.pipeline.finder, HaarFinder)
    assert [analyzer.analyze(GREY)[0][name] for name in ("confidence", "facing")] == [None, None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detector": "neural", "min_neighbors": 2}, "--min-neighbors is an option of --detector haar"),
        ({"detector": "haar", "min_confidence": 0.5}, "a cascade gives no confidence"),
        ({"detector": "faces.xml"}, "with --cascade"),
        ({"detector": "yolo"}, "the shipped detectors: neural"),
        ({"min_confidence": math.nan}, "from 0 to 1"),
        ({"pipeline": "paper", "detector": "haar"}, "--pipeline default only"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options, message):
    with pytest.raises(FfpError, match=message):
        Analyzer(**options)
