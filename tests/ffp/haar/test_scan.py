import hashlib
import math

import cv2
import numpy as np
import pytest

from ffp import frame_store
from ffp.errors import FfpError
from ffp.haar import plan
from ffp.haar.cascade import LIMIT_SHIFT, NORM_DROPPED_BITS, Rectangle
from ffp.haar.levels import Tile, hit_boxes, pyramid_levels, resample, spans
from ffp.haar.program import MIN_STUMP_CLOCKS, PATTERNS, Fold, cascade_image, feature_terms
from ffp.haar.quantise import Node, quantise_stage
from ffp.haar.scan import scan
from ffp.haar.sizes import HaarSizes, require_fit, sizes_for
from ffp.haar.xml import load_cascade
from ffp.scratch import ScratchSizes
from host.images import read_image, to_grey
from host.sample import PHOTO
from sim.testbenches.haar_cases import random_cascade, random_frame, random_tree


def whole(grey, level):
    return resample(grey, level, Tile(0, 0, level.width, level.height))


def feature(window, rectangles):
    return sum(weight * int(window[y : y + h, x : x + w].sum()) for x, y, w, h, weight in rectangles)


def score(window, norm, stage):
    total, barred = stage.bias, False
    for stump in stage.stumps:
        votes = not barred and feature(window, stump.rectangles) <= stump.threshold * norm >> LIMIT_SHIFT
        total, barred = total + votes * stump.vote, stump.gates and not votes
    return total


def passes(window, cascade):
    inner = window[1:-1, 1:-1].astype(int)
    spread = int(inner.size * (inner**2).sum() - inner.sum() ** 2) >> 2 * NORM_DROPPED_BITS
    norm = 2 * math.isqrt(spread) + 1
    return spread > cascade.flat_limit and all(score(window, norm, stage) >= 0 for stage in cascade.stages)


@pytest.mark.parametrize(("size", "max_nodes"), [((40, 33), 1), ((800, 14), 1), ((14, 800), 1), ((90, 50), 6)])
def test_scan_equals_the_definition_across_its_tiles(size, max_nodes):
    rng = np.random.default_rng(1)
    cascade, grey = random_cascade(rng, (9, 6), [2, 3, 2, 3, 2, 3], max_nodes), random_frame(rng, *size)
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


@pytest.mark.parametrize("name", ["frontalface_default", "frontalface_alt2", "eye", "smile", "lefteye_2splits"])
def test_raw_hits_are_opencvs(name):
    grey, cascade = to_grey(read_image(PHOTO)), load_cascade(name)
    levels = pyramid_levels(*grey.shape[::-1], cascade.window, 1.1)
    ours = {*map(tuple, hit_boxes(scan(grey, cascade, levels), levels, cascade.window).tolist())}
    classifier = cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml")
    theirs = {*map(tuple, classifier.detectMultiScale(grey, 1.1, 0).tolist())}
    assert len(theirs) >= 5
    assert len(ours ^ theirs) <= 0.1 * len(theirs)


def test_chains_score_the_leaf_that_the_tree_reaches():
    rng = np.random.default_rng(5)
    windows = rng.integers(256, size=(60, 8, 8))
    for nodes in (1, 2, 2, 2, 3, 3, 7, 20, 64):
        tree = random_tree(rng, (8, 8), nodes)
        stage, leaves, scores = quantise_stage([tree], 0), [], []
        for window in windows:
            node = tree
            while isinstance(node, Node):
                node = node.left if feature(window, node.rectangles) < node.threshold * 8 * 301 else node.right
            leaves.append(node)
            scores.append(score(window, 301, stage))
        scale = np.dot(scores, leaves) / np.dot(leaves, leaves)
        assert scale > 1000
        assert np.abs(scores - scale * np.array(leaves)).max() < 15


@pytest.mark.parametrize("threshold", [0, 1e-9, -1e-9, 0.125, -0.25, 0.3])
def test_a_sum_on_the_threshold_takes_exactly_one_branch(threshold):
    pixel = (Rectangle(0, 0, 1, 1, 1),)
    fork = Node(pixel, 1.9, 1.0, 0.0)
    left, _, right, _ = quantise_stage([Node(pixel, threshold, fork, fork)], 0).stumps
    for value in range(-12, 13):
        taken = [feature(np.array([[value]]), s.rectangles) <= s.threshold * 3 >> LIMIT_SHIFT for s in (left, right)]
        assert taken[0] != taken[1]
        if value == 0:
            assert taken[0] == (threshold > 0)


def test_trees_are_refused_until_the_sizes_have_them():
    cascade = load_cascade("frontalface_alt2")
    with pytest.raises(FfpError, match="built for stumps alone"):
        require_fit(cascade, HaarSizes(trees=0), ScratchSizes())
    assert sizes_for(cascade, HaarSizes(trees=0), ScratchSizes()) == (HaarSizes(trees=1), ScratchSizes())


def test_a_stump_cascades_image_is_the_one_that_boards_of_protocol_version_2_read():
    assert hashlib.sha256(cascade_image(load_cascade())).hexdigest()[:16] == "ebc5266f65da0987"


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
    integral = cv2.integral(window).T.astype(int)
    usual = [stump.rectangles for stump in load_cascade().stumps[:200]]
    usual += [tuple(part._replace(weight=-part.weight) for part in parts) for parts in usual]
    others = [stump.rectangles for stump in random_cascade(rng, (24, 24), [200]).stumps]
    others += [tuple(part._replace(weight=int(rng.integers(1, 65))) for part in parts) for parts in others]
    assert {len(feature_terms(parts)) for parts in usual} == {1}
    for rectangles in usual + others:
        steps = [(term, step) for term in feature_terms(rectangles) for step in PATTERNS[term.pattern]]
        total = partial = 0
        for term, (column, added_row, subtracted_row, fold) in steps:
            partial += integral[term.corner(column, added_row)] - integral[term.corner(column, subtracted_row)]
            if fold:
                total, partial = 2 * total + partial, partial * (fold == Fold.TRIPLE)
        assert total == feature(window, rectangles)
        assert [step.fold for _, step in steps].index(Fold.CLOSE) == len(steps) - 1 >= MIN_STUMP_CLOCKS - 1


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
