import math

import cv2
import numpy as np
import pytest

from ffp import frame_store
from ffp.errors import FfpError
from ffp.haar import plan
from ffp.haar.cascade import LIMIT_SHIFT, NORM_DROPPED_BITS
from ffp.haar.levels import Tile, hit_boxes, pyramid_levels, resample, spans
from ffp.haar.program import MIN_STUMP_CLOCKS, feature_terms
from ffp.haar.scan import scan
from ffp.haar.sizes import HaarSizes, require_fit, sizes_for
from ffp.haar.xml import load_cascade
from ffp.scratch import ScratchSizes
from host.commands.demo import PHOTO
from host.images import read_image, to_grey
from sim.haar_cases import random_cascade, random_frame


def whole(grey, level):
    return resample(grey, level, Tile(0, 0, level.width, level.height))


def feature(window, rectangles):
    return sum(weight * int(window[y : y + h, x : x + w].sum()) for x, y, w, h, weight in rectangles)


def passes(window, cascade):
    inner = window[1:-1, 1:-1].astype(int)
    spread = int(inner.size * (inner**2).sum() - inner.sum() ** 2) >> 2 * NORM_DROPPED_BITS
    norm = 2 * math.isqrt(spread) + 1
    return spread > cascade.flat_limit and all(
        stage.bias
        + sum(s.vote for s in stage.stumps if feature(window, s.rectangles) <= s.threshold * norm >> LIMIT_SHIFT)
        >= 0
        for stage in cascade.stages
    )


@pytest.mark.parametrize("size", [(40, 33), (800, 14), (14, 800)])
def test_scan_equals_the_definition_across_its_tiles(size):
    rng = np.random.default_rng(1)
    cascade, grey = random_cascade(rng, (9, 6), [2, 3, 2, 3, 2, 3]), random_frame(rng, *size)
    levels = pyramid_levels(*size, cascade.window, 1.5)
    expected = [
        [number, y, x]
        for number, level in enumerate(levels)
        for pixels in [whole(grey, level)]
        for y in range(0, level.height - 5, level.step)
        for x in range(0, level.width - 8, level.step)
        if passes(pixels[y : y + 6, x : x + 9], cascade)
    ]
    assert scan(grey, cascade, levels).tolist() == expected != []


@pytest.mark.parametrize("name", ["frontalface_default", "frontalface_alt", "eye"])
def test_raw_hits_are_opencvs(name):
    grey, cascade = to_grey(read_image(PHOTO)), load_cascade(name)
    levels = pyramid_levels(*grey.shape[::-1], cascade.window, 1.1)
    ours = {*map(tuple, hit_boxes(scan(grey, cascade, levels), levels, cascade.window).tolist())}
    classifier = cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml")
    theirs = {*map(tuple, classifier.detectMultiScale(grey, 1.1, 0).tolist())}
    assert len(theirs) >= 5
    assert len(ours ^ theirs) <= 0.1 * len(theirs)


def test_levels_are_opencvs_but_for_rare_ties():
    grey = random_frame(np.random.default_rng(2), 321, 243)
    for level in pyramid_levels(321, 243, (24, 24)):
        theirs = cv2.resize(grey, (level.width, level.height), interpolation=cv2.INTER_LINEAR_EXACT)
        difference = np.abs(whole(grey, level).astype(int) - theirs)
        assert difference.max() <= 2
        assert difference.mean() < 0.02


def test_a_frame_smaller_than_the_window_has_no_levels():
    assert pyramid_levels(23, 500, (24, 24)) == []
    assert scan(np.zeros((500, 23), np.uint8), load_cascade(), []).shape == (0, 3)


@pytest.mark.parametrize("factor", [1.0, 0.5, math.nan, math.inf])
def test_refuses_a_factor_that_would_never_end(factor):
    with pytest.raises(FfpError, match="scale factor"):
        pyramid_levels(320, 240, (24, 24), factor)


def test_spans_hold_each_window_once():
    for size, step, limit in np.random.default_rng(3).integers([1, 1, 24], [400, 3, 130], (300, 3)).tolist():
        runs = spans(size, 24, step, limit)
        assert [x for start, length in runs for x in range(start, start + length - 23, step)] == [
            *range(0, size - 23, step)
        ]
        assert all(length <= limit for _, length in runs)


def test_terms_sum_to_their_feature():
    rng = np.random.default_rng(4)
    window = rng.integers(256, size=(24, 24), dtype=np.uint8)
    integral = cv2.integral(window).T.tolist()
    for stump in (*load_cascade().stumps[:200], *random_cascade(rng, (24, 24), [200]).stumps):
        terms, total = feature_terms(stump.rectangles), 0
        for term in terms:
            x0, x1, y0, y1 = (term[name] for name in ("x0", "x1", "y0", "y1"))
            first, second = (integral[x1][y0], integral[x0][y1])[:: -1 if term["vertical"] else 1]
            total += term["weight0"] * (integral[x0][y0] - first) + term["weight1"] * (integral[x1][y1] - second)
        assert total == feature(window, stump.rectangles)
        assert terms[-1]["weight1"]
        assert sum(1 + bool(term["weight1"]) for term in terms) >= MIN_STUMP_CLOCKS


def test_a_large_window_is_refused_until_the_sizes_grow():
    cascade = load_cascade("license_plate_rus_16stages")
    with pytest.raises(FfpError, match="64x16 window is too large"):
        require_fit(cascade, HaarSizes(), ScratchSizes())
    assert sizes_for(cascade, HaarSizes(), ScratchSizes())[0].window_area == 1024
    assert sizes_for(load_cascade(), HaarSizes(), ScratchSizes()) == (HaarSizes(), ScratchSizes())


@pytest.mark.parametrize(("width", "height", "sent_whole"), [(640, 480, True), (2047, 512, True), (1500, 1100, False)])
def test_passes_cover_each_window_once(width, height, sent_whole):
    cascade, grey = load_cascade(), np.zeros((height, width), np.uint8)
    levels = pyramid_levels(width, height, cascade.window)
    visits = [np.zeros((level.height - 23, level.width - 23), int) for level in levels]
    for scan_pass in plan.scan_passes(grey, cascade, levels, HaarSizes(), ScratchSizes()):
        assert (scan_pass.grey is grey) == sent_whole
        assert frame_store.fits(*scan_pass.grey.shape[::-1])
        for strip in scan_pass.strips:
            left, top, across, down = strip.tile
            visits[strip.level][top : top + down - 23 : strip.step, left : left + across - 23 : strip.step] += 1
    for level, counts in zip(levels, visits, strict=True):
        assert (counts[:: level.step, :: level.step] == 1).all()
        assert counts.sum() == counts[:: level.step, :: level.step].size
