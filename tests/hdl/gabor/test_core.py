import numpy as np
import pytest

from ffp import gabor
from ffp.gabor import GaborBank, GaborSizes
from hdl.gabor import GaborCore
from sim.testbenches.compiled import simulate_compiled
from sim.testbenches.core_bench import CoreHarness, simulate
from sim.testbenches.gabor_cases import SMALL_SIZES, filter_on_core, noise_and_stripes


def check(grey, bank, sizes=SMALL_SIZES, **options):
    async def test(bench):
        assert (await filter_on_core(bench, grey, bank, sizes)).tolist() == bank.apply(grey).tolist() != []

    simulate(CoreHarness(GaborCore(sizes)), test, **options)


@pytest.mark.parametrize(
    ("width", "height", "sizes", "options"),
    [
        (11, 11, SMALL_SIZES, {}),
        (23, 13, SMALL_SIZES, {"stalls": 0.9}),
        (13, 19, SMALL_SIZES, {"stalls": 0, "latency": (1, 2)}),
        (65, 12, GaborSizes(), {}),
    ],
)
def test_responses_equal_the_bank(width, height, sizes, options):
    check(noise_and_stripes(np.random.default_rng(width), width, height), GaborBank(), sizes, **options)


@pytest.mark.parametrize("tap", [-128, 127])
def test_the_largest_taps_on_white_do_not_wrap(tap):
    bank = GaborBank()
    vars(bank)["factors"] = np.array([[tap] * 11] * 3 + [[-tap] * 5 + [0] + [tap] * 5], np.int32)
    grey = np.full((12, 16), 255, np.uint8)
    grey[:5, 10:] = 0
    check(grey, bank)


def test_a_job_that_follows_at_once_does_not_start_with_the_last_ones_pixel():
    grey = np.random.default_rng(0).integers(256, size=(11, 12), dtype=np.uint8)
    bank = GaborBank(sigma=11, gain=8)  # so wide that a corner pixel counts

    async def test(bench):
        for _ in range(100):
            assert (await filter_on_core(bench, grey, bank, SMALL_SIZES)).tolist() == bank.apply(grey).tolist()

    simulate_compiled(CoreHarness(GaborCore(SMALL_SIZES)), test, stalls=0.6, back_to_back=True)


def test_a_job_too_small_for_a_window_ends_with_nothing():
    async def test(bench):
        assert (await bench.run(bytes(gabor.JOB.size), limit=200))[0] == b""

    simulate(CoreHarness(GaborCore(SMALL_SIZES)), test)
