import cmath

import numpy as np
import pytest

from ffp.detector import Detection, Square
from ffp.detector.grouping import Candidate, Candidates
from training.detector import wear
from training.detector.architecture import blank_proposer
from training.detector.photos import Mark, Photo
from training.detector.scenes import Scene, Scenes

pytest.importorskip("torch")

from training.detector.checking import Crops, example_of
from training.detector.proposing import cell_targets

FACE = Mark(100 + 90j, cmath.rect(60, 0.5), (0.75, 1), (92 + 78j, 112 + 88j), 1.0, 1.0)


def test_marks_follow_their_faces_into_a_scene(monkeypatch):
    for name in ("cover", "relight"):
        monkeypatch.setattr(wear, name, lambda *_: None)
    monkeypatch.setattr(wear, "soften", lambda tile, *_: tile)
    grey = np.zeros((200, 200), np.uint8)
    grey[78:92, 73:87], grey[78:92, 113:127] = 255, 128
    scenes = Scenes([Photo("eyes", grey, (Mark(100 + 100j, 100, eyes=(80 + 85j, 120 + 85j)),))])
    rng, seen = np.random.default_rng(0), []
    for scene in (scenes.draw(rng) for _ in range(40)):
        for mark in scene.marks:
            if not mark.doubtful and mark.side > 30:
                seen.append([scene.grey[int(eye.imag) % 256, int(eye.real) % 256] for eye in mark.eyes])
                assert mark.eyes[1] - mark.eyes[0] == pytest.approx(0.4 * mark.axis)
    plain, mirrored = (np.mean(np.abs(np.subtract(seen, greys)).max(axis=1) < 40) for greys in ((255, 128), (128, 255)))
    assert min(plain, mirrored) > 0.3
    assert plain + mirrored > 0.85  # the rest are cut by a tile's edge, or lie under a reflection


@pytest.mark.parametrize("side", [18, 35, 100, 240])
def test_a_proposer_that_met_its_targets_would_propose_the_face(side):
    proposer, mark = blank_proposer(), Mark(131 + 117j, cmath.rect(side, -0.7))
    targets = cell_targets(proposer, [Scene(np.zeros(0), [mark])])
    candidates = Candidates([np.rint(16 * head[0, ..., :6]) for head in targets], proposer.strides, 16)
    assert candidates
    while candidates:
        square = candidates.take_best().square
        assert abs(complex(*square.centre) / 16 - mark.centre) < side / 25
        assert abs(complex(*square.axis) / 16 - mark.axis) < side / 25


def test_a_check_that_met_its_targets_would_give_the_mark():
    square = Square((104 * 16, 85 * 16), (800, 300))
    targets, weights = example_of(square, 850, [FACE])
    face = Detection.of(Candidate(0, square, 850), np.rint(16 * np.array(targets)).astype(int))
    found = [complex(*point) / 16 for point in (face.square.centre, face.square.axis, face.size, *face.eyes)]
    assert np.abs(np.subtract(found, [FACE.centre, FACE.axis, 45 + 60j, *FACE.eyes])).max() < 0.5
    assert targets[0] == 1
    assert all(weights)


@pytest.mark.parametrize("square", [Square((2400, 1440), (840, 460)), Square((1600, 1440), (260, 140))])
def test_a_crop_beside_a_face_or_of_a_part_of_it_is_no_face(square):
    targets, weights = example_of(square, abs(complex(*square.axis)), [FACE])
    assert (targets[0], weights[0] > 0, any(weights[1:])) == (0, True, False)


def test_a_mirrored_crop_has_the_targets_of_the_mirrored_face():
    targets, weights = example_of(Square((1664, 1360), (800, 300)), 850, [FACE])
    expected, _ = example_of(Square((-1664, 1360), (800, -300)), 850, [FACE.moved(1, 0, mirrored=True)])
    crops = Crops(np.arange(4).reshape(1, 2, 2), np.array([targets]), np.array([weights]))
    batch = crops.batch(2, np.random.default_rng(0))
    assert batch.inputs.tolist() == [[[1, 0], [3, 2]], [[0, 1], [2, 3]]]
    assert batch.targets == pytest.approx(np.array([expected, targets]))
