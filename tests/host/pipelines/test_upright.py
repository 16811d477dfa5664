import cmath

import pytest

from host.pipelines.eyes.distance import FieldOfView, Rangefinder
from host.pipelines.eyes.geometry import Eyes
from host.pipelines.finding.found import Found
from host.pipelines.upright import upright_crop
from host.results import Face

BOX, SIZE, CAMERA = (50, 40, 100, 100), (320, 240), FieldOfView(60)


def face_with(spacing_share, facing):
    typical = Eyes.typical_of(BOX, 0.3)
    eyes = Eyes(typical.at(-spacing_share / 2), typical.at(spacing_share / 2))
    face = Face.of(BOX, {"happy": 1})
    face["facing"] = facing
    face.place(eyes, Rangefinder(CAMERA), SIZE, Found(box=BOX, roll=0.3, facing=facing).frontal(eyes))
    return face


@pytest.mark.parametrize("spacing_share", [0.5, 0])
def test_a_turned_head_is_cut_out_and_measured_at_its_true_size(spacing_share):
    frontal, turned = face_with(1, True), face_with(spacing_share, False)
    assert upright_crop(turned, 64).across == pytest.approx(upright_crop(frontal, 64).across, abs=1)
    assert cmath.isclose(turned.frontal_eyes.left, frontal.frontal_eyes.left, abs_tol=0.02)
    assert CAMERA.distance_cm(turned.frontal_eyes.spacing, SIZE) == pytest.approx(turned.distance_cm, abs=0.1)
