"""Hard pictures, and filtering through a core bench, shared by the Gabor tests in both simulators."""

import numpy as np

from ffp import frame_store
from ffp.gabor import GaborBank, GaborSizes, join_strips, strip_jobs
from sim.testbenches.core_bench import CoreBench

SMALL_SIZES = GaborSizes(columns=16)  # so that a tiny picture takes several strips


def noise_and_stripes(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    """Noise over the full range, beside black and white stripes that drive responses past both limits."""
    grey = rng.integers(256, size=(height, width), dtype=np.uint8)
    y, x = np.indices(grey.shape)
    return np.where(x < width // 2, grey, (x + y) // 5 % 2 * 255).astype(np.uint8)


async def filter_on_core(bench: CoreBench, grey: np.ndarray, bank: GaborBank, sizes: GaborSizes) -> np.ndarray:
    slot = frame_store.SLOTS - 2
    bench.store(frame_store.slot_address(slot), frame_store.grey_plane(grey))
    return join_strips([(await bench.run(job, limit=100_000))[0] for job in strip_jobs(bank, grey, slot, sizes)], grey)
