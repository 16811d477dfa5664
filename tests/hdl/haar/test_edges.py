"""Pictures in which one grey level decides a window. In noise, an error that small changes almost no hit."""

import numpy as np

from ffp.haar.cascade import MIN_DEVIATION, Cascade, Rectangle, Stage, Stump
from ffp.haar.levels import pyramid_levels
from ffp.haar.scan import scan
from hdl.haar import HaarCore
from sim.testbenches.core_bench import CoreHarness, simulate
from sim.testbenches.haar_cases import SMALL_SCRATCH, SMALL_SIZES, scan_on_core

NO_BRIGHTER_THAN_BELOW = Stump((Rectangle(2, 2, 1, 1, 1), Rectangle(2, 3, 1, 1, -1)), threshold=0, vote=1)


def hits_of_core_and_scan(grey, bias, levels):
    cascade = Cascade(window=(6, 6), stages=(Stage((NO_BRIGHTER_THAN_BELOW,), bias=bias),))
    expected = scan(grey, cascade, levels).tolist()

    async def test(bench):
        assert (await scan_on_core(bench, grey, cascade, levels, SMALL_SIZES, SMALL_SCRATCH)).tolist() == expected

    simulate(CoreHarness(HaarCore(SMALL_SIZES, SMALL_SCRATCH), SMALL_SCRATCH), test)
    return expected


def test_scaled_pixels_are_rounded_and_a_tie_votes():
    stripes = np.arange(30) // 3 % 2 * 200  # they keep the windows from being flat, and cancel in the feature
    grey = (stripes + np.random.default_rng(0).integers(3, size=(24, 30))).astype(np.uint8)
    assert len(hits_of_core_and_scan(grey, -1, pyramid_levels(30, 24, (6, 6), 1.3)[1:2])) > 20


def test_a_window_exactly_at_the_flat_limit_is_flat_and_the_next_is_not():
    grey = (np.indices((10, 16)).sum(axis=0) % 2 * 2 * MIN_DEVIATION).astype(np.uint8)
    grey[3, 4] += 1
    hits = hits_of_core_and_scan(grey, 0, pyramid_levels(16, 10, (6, 6))[:1])
    assert hits == [[0, y, x] for y in (0, 2) for x in (0, 2)]
