import numpy as np
import pytest

from ffp import frame_store
from ffp.skin import SizedSearch, skin_model
from ffp.skin.job import JOB, SkinSizes
from hdl.skin import SkinCore
from sim.testbenches.core_bench import CoreHarness, simulate
from sim.testbenches.skin_cases import blobs, contents, painted, random_model, search_on_core


def check(skin, search, seed=0, multipliers=2, **options):
    rng = np.random.default_rng(seed)
    model = random_model(rng)
    rgb = painted(rng, model, skin)
    expected = search.run(rgb, model)

    async def test(bench):
        assert contents(await search_on_core(bench, rgb, search, model)) == contents(expected)

    simulate(CoreHarness(SkinCore(SkinSizes(multipliers=multipliers))), test, seed=seed, **options)
    return expected


@pytest.mark.parametrize(
    ("spacings", "width", "height", "options"),
    [
        ((20, 10, 5), 88, 71, {"latency": (1, 6)}),
        ((8, 4, 2, 1), 19, 25, {"stalls": 0, "latency": (1, 2)}),
        ((6, 3), 31, 22, {"stalls": 0.7, "multipliers": 0}),
        ((63,), 200, 130, {"latency": (60, 70)}),
    ],
)
def test_cells_and_regions_equal_the_search(spacings, width, height, options):
    skin = blobs(np.random.default_rng(width), width, height, 1.5 * spacings[-1])
    assert check(skin, SizedSearch(spacings, smallest=spacings[-1]), **options).regions


def test_holes_islands_corners_and_specks():
    rows = [
        "#######..#",
        "#.....#.##",
        "#.##..#.#.",
        "#.##..#.##",
        "#.....#..#",
        "######.#.#",
        "......####",
        "#.#...#...",
    ]
    skin = np.array([[mark == "#" for mark in row] for row in rows])
    assert len(check(skin, SizedSearch((1,), smallest=2), latency=(1, 3)).regions) == 3
    skin[5, 6] = True  # closes the ring round the island, and joins it to the rest
    assert len(check(skin, SizedSearch((1,), smallest=2), latency=(1, 3)).regions) == 1


@pytest.mark.parametrize("shape", [(1, 512), pytest.param((512, 1), marks=pytest.mark.slow)])
def test_the_longest_rows_and_columns(shape):
    skin = np.zeros(shape, bool)
    skin.flat[[0, *range(250, 260), 510, 511]] = True
    assert len(check(skin, SizedSearch((1,), smallest=1), multipliers=0, stalls=0, latency=(1, 1)).regions) == 3


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_random_searches(seed):
    rng = np.random.default_rng(seed)
    spacings = tuple(2 << level for level in range(seed % 4, -1, -1))
    skin = blobs(rng, *rng.integers(2, 60, size=2), rng.uniform(0.3, 4))
    check(skin, SizedSearch(spacings, smallest=int(rng.integers(1, 9))), seed, latency=(1, 9))


def test_it_reads_only_the_pixels_that_it_probes():
    rng, search, read = np.random.default_rng(1), SizedSearch(), []
    rgb = painted(rng, skin_model(), blobs(rng, 90, 70, 25))

    async def test(bench):
        serve = bench._serve
        bench._serve = lambda request, *others: (read.append(request["address"]), serve(request, *others))
        await search_on_core(bench, rgb, search, skin_model())

    simulate(CoreHarness(SkinCore(SkinSizes())), test, latency=(1, 2))
    offsets = np.array(read) % (1 << frame_store.SLOT_ADDRESS_BITS) - frame_store.COLOUR_OFFSET
    x, y, _ = search.run(rgb, skin_model()).probes.T
    assert sorted(offsets[offsets >= 0]) == sorted(y * 90 + x)
    assert offsets.min() >= frame_store.WORKSPACE_OFFSET - frame_store.COLOUR_OFFSET


def test_a_job_of_zeros_ends():
    async def test(bench):
        assert len((await bench.run(bytes(JOB.size), limit=1000))[0]) == 1

    simulate(CoreHarness(SkinCore(SkinSizes())), test)
