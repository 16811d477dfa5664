"""Random cascades and a scan through a core bench, shared by the detector's tests in both simulators."""

from collections.abc import Sequence

import numpy as np

from ffp import frame_store
from ffp.haar.cascade import Cascade, Rectangle
from ffp.haar.levels import Level
from ffp.haar.plan import scan_passes
from ffp.haar.program import compile_cascade
from ffp.haar.quantise import Node, quantise_stage
from ffp.haar.scan import sorted_hits
from ffp.haar.sizes import HaarSizes
from ffp.scratch import ScratchSizes
from sim.testbenches.core_bench import CoreBench

# So small that a tiny frame takes several strips and bands, fills the lists, and has a stage too long to cache.
SMALL_SIZES = HaarSizes(
    window_area=64, window_rows=8, strip_columns=32, history_pixels=256, list_slots=8, cached_entries=32
)
SMALL_SCRATCH = ScratchSizes(banks=4, rows=128)


def random_tree(rng: np.random.Generator, window: tuple[int, int], nodes: int) -> Node:
    """Of any shape."""

    def rectangle(weight: int) -> Rectangle:
        (x0, x1), (y0, y1) = (sorted(rng.choice(side + 1, 2, replace=False).tolist()) for side in window)
        return Rectangle(x0, y0, x1 - x0, y1 - y0, weight)

    parts = [rectangle(int(rng.choice([-4, -3, -1, 1, 2, 3])))]
    x, y, width, height, weight = parts[0]
    if rng.random() < 0.8:  # a rectangle of the same size and opposite weight keeps the sum near its threshold
        x, y = (int(rng.integers(side - size + 1)) for side, size in zip(window, (width, height), strict=True))
        parts.append(Rectangle(x, y, width, height, -weight))
    if rng.random() < 0.3:
        parts.append(rectangle(1))
    threshold, on_left = rng.normal(0, 0.3), int(rng.integers(nodes))
    left, right = (
        random_tree(rng, window, count) if count else rng.normal() for count in (on_left, nodes - 1 - on_left)
    )
    return Node(tuple(parts), threshold, left, right)


def _leaves(child: Node | float) -> list[float]:
    return _leaves(child.left) + _leaves(child.right) if isinstance(child, Node) else [child]


def random_cascade(
    rng: np.random.Generator, window: tuple[int, int], stage_trees: Sequence[int], max_nodes: int = 1
) -> Cascade:
    """Each stage passes most windows, and hangs on all of its trees."""
    stages = []
    for count in stage_trees:
        trees = [random_tree(rng, window, int(rng.integers(max_nodes)) + 1) for _ in range(count)]
        lowest, highest = (sum(pick(_leaves(tree)) for tree in trees) for pick in (min, max))
        stages.append(quantise_stage(trees, lowest + (highest - lowest) * (0.5 - 0.25 / count**0.5)))
    return Cascade(window=window, stages=tuple(stages))


def random_frame(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    """Noise over the full range, with a flat corner and one of nothing but black and white."""
    grey = rng.integers(256, size=(height, width), dtype=np.uint8)
    grey[: height // 3, : width // 3] = grey[: height // 3, : width // 3] % 36
    grey[-height // 3 :, -width // 3 :] = grey[-height // 3 :, -width // 3 :] // 128 * 255
    return grey


async def scan_on_core(
    bench: CoreBench,
    grey: np.ndarray,
    cascade: Cascade,
    levels: Sequence[Level],
    sizes: HaarSizes,
    scratch: ScratchSizes,
) -> np.ndarray:
    slot, hits = frame_store.SLOTS - 1, []
    bench.store(frame_store.CASCADE_ADDRESS, compile_cascade(cascade, sizes, scratch))
    for scan_pass in scan_passes(grey, cascade, levels, sizes, scratch):
        bench.store(frame_store.slot_address(slot), frame_store.grey_plane(scan_pass.grey))
        bench.store(frame_store.SCAN_PLAN_ADDRESS, scan_pass.plan)
        result, _ = await bench.run(scan_pass.job(slot), limit=100_000)
        hits.append(scan_pass.hits(result))
    return sorted_hits(hits)
