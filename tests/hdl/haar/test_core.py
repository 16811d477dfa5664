import numpy as np

from ffp.haar.levels import pyramid_levels
from ffp.haar.scan import scan
from hdl.haar import HaarCore
from sim.core_bench import CoreHarness, simulate
from sim.haar_cases import SMALL_SCRATCH, SMALL_SIZES, random_cascade, random_frame, scan_on_core


def test_core_equals_the_scan():
    rng = np.random.default_rng(3)
    cascade, grey = random_cascade(rng, (8, 7), [2, 3, 10, 1]), random_frame(rng, 37, 26)
    levels = pyramid_levels(37, 26, cascade.window, 1.45)
    expected = scan(grey, cascade, levels)
    assert len(set(expected[:, 0])) == len(levels)

    async def test(bench):
        hits = await scan_on_core(bench, grey, cascade, levels, SMALL_SIZES, SMALL_SCRATCH)
        assert hits.tolist() == expected.tolist()

    simulate(CoreHarness(HaarCore(SMALL_SIZES, SMALL_SCRATCH), SMALL_SCRATCH), test)
