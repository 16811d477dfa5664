import cmath
import math
from dataclasses import replace

import numpy as np
import pytest

from ffp.crop import FRACTION_BITS, Crop
from ffp.detector import Branch, Detection, Framing, Proposer, Square
from ffp.detector.file import detector_of, load_detector, model_of
from ffp.detector.grouping import Candidate, Candidates
from ffp.detector.proposer import LOG_TABLE
from ffp.errors import FfpError
from ffp.layers import Weighted
from ffp.model_file import Model, encode_model, load_model
from tests.ffp import plain_network as plain


def test_the_log_table_spans_a_byte_and_turns_a_gain_into_a_shift():
    assert LOG_TABLE[[0, 8, 38, 128, 255]].tolist() == [-128, -77, 0, 79, 127]
    assert (np.diff(LOG_TABLE) >= 0).all()
    assert np.ptp(LOG_TABLE[8::2][:120] - LOG_TABLE[:120]) <= 1  # twice (pixel + 8)


@pytest.mark.parametrize("seed", range(10))
def test_a_framing_places_the_crop_that_real_numbers_would(seed):
    rng = np.random.default_rng(seed)
    centre, side, roll = rng.integers(0, 300 * 16, 2).tolist(), rng.uniform(20, 180), rng.uniform(-3, 3)
    axis = cmath.rect(side * 16, roll)
    region = (0.25, -0.25, 0.5, 1.0)
    crop = Framing.of_region(region, 24, 48).crop(Square(tuple(centre), (round(axis.real), round(axis.imag))))
    middle = complex(*centre) / 16 - 0.25j * axis / 16
    real = Crop.of_box((middle.real - side / 4, middle.imag - side / 2, side / 2, side), 24, 48, roll)
    for column, row in ((0, 0), (47, 95)):
        ours, theirs = (np.add(c.origin, np.dot([column, row], [c.across, c.down])) for c in (crop, real))
        assert np.abs(ours - theirs).max() < 0.2 * (1 << FRACTION_BITS)


def test_candidates_come_best_first_and_ties_go_by_head_row_and_column():
    fine, coarse = np.full((3, 4, 6), -100, np.int16), np.full((2, 2, 6), -100, np.int16)
    fine[2, 1], fine[1, 3], fine[0, 0] = (5, 1, 2, 30, -4, 31), (5, 0, 0, 30, 0, 30), (-1, 0, 0, 30, 0, 30)
    coarse[1, 0], coarse[0, 1] = (5, -8, 8, 40, 0, 40), (9, 0, 0, 40, 0, 40)
    candidates = Candidates([fine, coarse], [8, 16], 0)
    assert [candidates.take_best() for _ in range(4)] == [
        Candidate(9, Square((256, 0), (640, 0)), 640),
        Candidate(5, Square((384, 128), (240, 0)), 240),
        Candidate(5, Square((136, 272), (240, -32)), 248),
        Candidate(5, Square((-128, 384), (640, 0)), 640),
    ]
    assert not candidates


def test_only_centres_strictly_inside_a_box_are_dropped():
    candidates = Candidates([np.zeros((1, 5, 6), np.int16)], [8], 0)
    candidates.drop_inside((256, 0), (512, 1))
    assert [candidates.take_best().square.centre for _ in range(2)] == [(0, 0), (512, 0)]
    assert not candidates


def test_the_check_corrects_a_candidate_in_its_own_upright_frame():
    on_its_side = Candidate(10, Square((1000, 2000), (0, 640)), 640)
    face = Detection.of(on_its_side, np.array([7, -1, 16, 0, 32, 0, -32, 0, -24, -16, 24, -16]))
    assert face == Detection(
        score=17,
        facing=False,
        square=Square((1000, 2080), (0, 800)),
        size=(480, 640),
        eyes=((1080, 1880), (1080, 2120)),
    )


def random_layer(rng, shape, **settings):
    weights, bias = rng.integers(-128, 128, shape), rng.integers(-999, 999, shape[0])
    return Weighted(weights=weights, bias=bias, shift=np.full(shape[0], 8), clamp=(-128, 127), **settings)


def test_each_head_reads_its_branch_of_the_logarithm_of_pixel_pairs():
    rng = np.random.default_rng(0)
    first = random_layer(rng, (4, 6, 3, 2), stride=(4, 2), padding=(2, 1, 2, 1))
    second = random_layer(rng, (2, 3, 3, 4), stride=(2, 2), padding=(1, 1, 1, 1))
    heads = random_layer(rng, (6, 1, 1, 4)), random_layer(rng, (6, 1, 1, 2))
    proposer = Proposer((Branch(layers=(first,), head=heads[0]), Branch(layers=(second,), head=heads[1])))
    grey = rng.integers(0, 256, (13, 19), np.uint8)
    logs = [[round(math.log(pixel / 8 + 1) / math.log(263 / 8) * 255) - 128 for pixel in row] for row in grey.tolist()]
    trunk = plain.weigh(first, [[row[x : x + 2] for x in range(0, 18, 2)] for row in logs])
    expected = [plain.weigh(heads[0], trunk), plain.weigh(heads[1], plain.weigh(second, trunk))]
    assert [cells.tolist() for cells in proposer.run(grey)] == expected
    assert proposer.strides == (4, 8)


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (8, 8), (9, 11), (240, 320)])
def test_a_flat_frame_of_any_size_has_no_face(shape):
    detector = load_detector("neural")
    assert all(detector.find(np.full(shape, grey, np.uint8), detector.threshold) == [] for grey in (0, 128, 255))


def test_the_least_score_is_the_first_with_that_confidence():
    detector = replace(load_detector("neural"), calibration=(2.0, -1.0))
    assert (detector.least_score(0.5), detector.least_score(0), detector.least_score(1)) == (8, -256, 255)
    assert detector.confidence(24) == pytest.approx(1 / (1 + math.exp(-2)))


def test_a_detector_is_saved_whole(tmp_path):
    detector = replace(load_detector("neural"), threshold=-3, finds_eyes=False, face_reach=150, miss_reach=7)
    (tmp_path / "d.ffp").write_bytes(content := encode_model(model_of(detector, {})))
    loaded = load_detector(tmp_path / "d.ffp")
    assert (loaded.threshold, loaded.finds_eyes, loaded.calibration) == (-3, False, detector.calibration)
    assert (loaded.face_reach, loaded.miss_reach) == (150, 7)
    assert encode_model(model_of(loaded, {})) == content


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "upgrade"),
        ({"threshold": 999}, "threshold"),
        ({"miss_reach": 257}, "miss_reach"),
        ({"calibration": 3}, "damaged"),
        ({"x": 1}, "damaged"),
    ],
)
def test_bad_settings_are_named(change, message):
    model = model_of(load_detector("neural"), {})
    with pytest.raises(FfpError, match=message):
        detector_of(Model(model.networks, {"detector": model.notes["detector"] | change}))


def test_a_classifier_is_no_detector():
    with pytest.raises(FfpError, match="not a detector"):
        detector_of(load_model("default"))
