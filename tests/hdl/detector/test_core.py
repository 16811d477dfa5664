"""The detector core with the real network core, compiled to C++. test_scripted.py covers its edge cases."""

import numpy as np
import pytest

from sim.testbenches.compiled import simulate_compiled
from sim.testbenches.detector_cases import check_detect, harness

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")


@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 40), marks=pytest.mark.slow)])
def test_random_detectors_with_stalls(seeds):
    counts = []

    async def test(bench):
        for seed in seeds:
            shape = tuple(np.random.default_rng(seed).integers(16, 50, 2).tolist())
            counts.append(await check_detect(bench, seed, shape, candidates=8))

    simulate_compiled(harness(), test, latency=(1, 30))
    faces, checks = np.sum(counts, axis=0)
    assert len(seeds) <= faces < checks
