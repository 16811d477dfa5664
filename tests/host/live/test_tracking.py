import math

import pytest

from host.live.tracking import Tracker
from host.results import Face


def face(x, happy=1.0, size=50):
    return Face.of((x, 10, size, size), {"happy": happy, "sad": 1 - happy}, {"AU12": happy})


def ids(tracker, seconds, *faces):
    return [each.id for each in tracker.follow(faces, seconds)]


def test_ids_follow_the_faces_whatever_their_order():
    tracker = Tracker()
    assert ids(tracker, 0, face(0), face(60)) == [1, 2]
    assert ids(tracker, 0.1, face(75), face(15), face(300)) == [2, 1, 3]


def test_one_track_goes_to_one_face_the_nearest():
    tracker = Tracker()
    ids(tracker, 0, face(100))
    assert ids(tracker, 0.1, face(70), face(110)) == [2, 1]


def test_a_face_that_the_picture_s_edge_cuts_keeps_its_id():
    tracker = Tracker()
    boxes = [(0, 10, width, 80) for width in (25, 62, 25)]
    assert [ids(tracker, n / 10, Face.of(box, {"happy": 1})) for n, box in enumerate(boxes)] == [[1]] * 3


def test_a_face_far_away_or_of_another_size_is_another():
    for other in (face(60), face(-50, size=150)):
        tracker = Tracker()
        assert (ids(tracker, 0, face(0)), ids(tracker, 0.1, other)) == ([1], [2])


@pytest.mark.parametrize(("rate", "missed", "expected"), [(30, 25, 1), (30, 35, 2), (0.5, 2, 1), (0.5, 3, 2)])
def test_a_lost_face_is_remembered_for_a_while(rate, missed, expected):
    tracker = Tracker()
    ids(tracker, 0, face(0))
    for frame in range(1, missed + 1):
        assert ids(tracker, frame / rate) == []
    assert ids(tracker, (missed + 1) / rate, face(0)) == [expected]


@pytest.mark.parametrize("frames", [1, 3, 30])
def test_scores_settle_in_the_same_time_at_any_frame_rate(frames):
    tracker = Tracker(smoothing=0.5)
    tracker.follow([face(0, happy=1)], 0)
    for frame in range(1, frames + 1):
        (last,) = tracker.follow([face(0, happy=0)], 0.5 * frame / frames)
    assert last.scores == pytest.approx({"happy": 1 / math.e, "sad": 1 - 1 / math.e})
    assert last.action_units == pytest.approx({"AU12": 1 / math.e})


@pytest.mark.parametrize(("smoothing", "emotion"), [(0.3, "happy"), (0, "sad")])
def test_one_odd_frame_changes_the_expression_only_without_smoothing(smoothing, emotion):
    tracker = Tracker(smoothing)
    tracker.follow([face(0, happy=1)], 0)
    assert tracker.follow([face(0, happy=0)], 1 / 30)[0].emotion == emotion
