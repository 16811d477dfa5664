from dataclasses import replace

import cv2
import pytest

from ffp.detector import Detector
from ffp.detector.file import load_detector
from host.images import read_image, to_grey
from host.sample import PHOTO
from training.detector import judging
from training.detector.photos import Mark, Photo
from training.detector.tally import Picture, tally
from training.session import Session

DETECTOR = load_detector("neural")
GREY = cv2.resize(to_grey(read_image(PHOTO))[20:180, 80:240], (64, 64), interpolation=cv2.INTER_AREA)
MARKED = Photo("face", GREY, (Mark(32 + 30j, 44 + 0j),))


@pytest.mark.parametrize("settings", [{}, {"candidate_score": -127, "threshold": -200, "face_reach": 10}])
def test_a_picture_gives_what_the_detector_finds_with_any_settings(settings, monkeypatch):
    picture, detector, checks = Picture(MARKED, DETECTOR), replace(DETECTOR, **settings), []
    check_square = Detector.check_square
    monkeypatch.setattr(Detector, "check_square", lambda *given: checks.append(given) or check_square(*given))
    expected = detector.find(GREY, detector.threshold)
    assert expected
    assert picture.find(detector) == picture.find(detector) == (expected, len(checks))


def test_a_face_is_true_only_where_it_is_marked():
    counts = tally(DETECTOR, [Picture(photo, DETECTOR) for photo in (MARKED, replace(MARKED, marks=()))])
    assert (len(counts.true), len(counts.false), counts.faces, counts.pictures) == (1, 1, 1, 2)
    assert counts.merit == pytest.approx(1 - 2 - counts.checks / 200) and counts.checks


@pytest.mark.parametrize("evolves_well", [True, False])
def test_evolved_settings_stay_only_if_they_win_on_the_unseen_half(evolves_well, monkeypatch):
    by_rule = judging._by_rule
    monkeypatch.setattr(judging, "_FEWEST_TO_EVOLVE_ON", 4)
    monkeypatch.setattr(judging, "GENERATIONS", 3)
    if evolves_well:  # the rule then checks every cell
        monkeypatch.setattr(judging, "_by_rule", lambda *given: replace(by_rule(*given), candidate_score=-127))
    else:
        monkeypatch.setattr(judging, "_evolved", lambda start, *_: replace(start, threshold=255))
    detector, summary, comparison = judging.calibrated(DETECTOR, [MARKED] * 4, Session())
    assert comparison["kept"] == ("evolved" if evolves_well else "rule")
    assert (comparison["evolved"]["merit"] > comparison["rule"]["merit"]) == evolves_well
    assert detector.candidate_score > -127
    assert summary.startswith("16 of 16 found, with 0 false boxes")
    assert detector.least_score(2 / 3) == detector.threshold


def test_a_few_faces_are_left_to_the_rule():
    detector, _, comparison = judging.calibrated(replace(DETECTOR, miss_reach=3), [MARKED], Session())
    assert (comparison, detector.miss_reach) == ({"kept": "rule"}, 64)
