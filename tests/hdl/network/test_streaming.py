# amaranth: UnusedElaboratable=no
"""The core that streams its programs, compiled to C++. test_core.py covers the arithmetic that all cores share."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from ffp import frame_store
from ffp.crop import Crop, Preprocessing
from ffp.detector.file import load_detector
from ffp.engine import JOB, NetworkSizes, compile_network, compile_proposer
from ffp.engine.formats import HEADER_REACH
from ffp.engine.frame.plan import Planner
from ffp.engine.layout import Drain
from ffp.errors import FfpError
from ffp.layers import Pool, Weighted
from ffp.model_file import load_model
from ffp.scratch import ScratchSizes
from hdl.network import NetworkCore
from sim.testbenches.compiled import simulate_compiled
from sim.testbenches.core_bench import CoreHarness
from sim.testbenches.network_cases import (
    RandomNetwork,
    any_network,
    check,
    check_crop,
    check_frame,
    install,
    random_proposer,
)
from training.budget import Budget

SMALL = NetworkSizes(lanes=16, ring_words=128, watchdog_bits=18, drain_words=1), ScratchSizes(banks=4, rows=128)
ROOMY = NetworkSizes(lanes=28, logic_lanes=12, ring_words=256), ScratchSizes(banks=8, rows=256)
SAME = {"window": (3, 3), "padding": (1, 1, 1, 1)}
FIRST = {"channels": 4, "window": (6, 3), "stride": (4, 2), "padding": (2, 1, 2, 1), "clamp": (0, 255)}
HALVING = [{"channels": 4, "groups": 4, "stride": (2, 2), **SAME}, {"channels": 4, "window": (1, 1)}]
SLOW_MEMORY = {"stalls": 0.7, "latency": (1, 70)}


@cache
def harness(build):
    return CoreHarness(NetworkCore(*build), build[1])


def run(test, build=SMALL, **options):
    simulate_compiled(harness(build), test, **options)


def noise(height, width):
    return np.random.default_rng(width).integers(256, size=(height, width), dtype=np.uint8)


def any_proposer(seed, widest=30):
    """Of layers that a strip can run: no window is narrower than its stride, and none lies wholly in the padding."""
    rng = np.random.default_rng(seed)
    channels, branches = 2, []
    for strides in [[(2, 1), (4, 2)][rng.integers(2)], (2, 2), (1, 1)][: rng.integers(1, 4)]:
        branches.append([])
        for stride in [strides, (1, 1), (1, 1)][: rng.integers(1, 4)]:
            window = tuple(int(step + rng.integers(4 if step > 1 else 3)) for step in stride)
            window = (1, 1) if stride == (1, 1) and rng.random() < 0.3 else window
            most = np.subtract(window, stride) + 1 if len(branches) > 1 else window  # after a head, no input is skipped
            before = rng.integers(most).tolist()
            after = [side - 1 - pad for side, pad in zip(window, before, strict=True)]
            groups = channels if rng.random() < 0.3 else 1
            channels = channels if groups > 1 else int(rng.integers(1, 11))
            settings = {"channels": channels, "window": window, "stride": stride, "padding": (*before, *after)}
            clamp, bits = [(-128, 127), (0, 255)][rng.integers(2)], int(rng.choice([4, 8]))
            branches[-1].append(settings | {"groups": groups, "clamp": clamp, "weight_bits": bits})
    return random_proposer(seed, *branches), noise(*rng.integers(8, [70, widest]))


def check_proposers(cases, build=SMALL, **options):
    async def test(bench):
        for number, (proposer, grey) in enumerate(cases):
            program = compile_proposer(proposer, grey.shape, *build, entry=number * 997 % 8000)
            await check_frame(bench, proposer, program, grey, slot=number % frame_store.SLOTS)

    run(test, build, **options)


@pytest.mark.parametrize("memory", [{}, SLOW_MEMORY])
def test_runs_networks_that_are_longer_than_its_ring(memory):
    convolutions = RandomNetwork(0, (6, 6, 1), Preprocessing()).weighted(6, (2, 2)).weighted(8, (3, 3), weight_bits=4)
    convolutions.add(Pool(kind="max", window=(2, 2), stride=(1, 1))).weighted(6)
    one_long_bundle = RandomNetwork(1, (1, 1, 600)).weighted(2)
    longest_repeated_bundles = RandomNetwork(2, (1, 5, 128)).weighted(6, (1, 1))
    many_tiles = RandomNetwork(4, (6, 12, 10)).weighted(4, (3, 3))  # so that the ring fills in the middle of a bundle
    slid = RandomNetwork(3, (3, 3, 1), Preprocessing()).weighted(9)
    cases = [(convolutions, None), (one_long_bundle, None), (longest_repeated_bundles, None)]
    cases += [(many_tiles, None), (slid, (5, 6))]
    programs = [
        compile_network(sketch.network(), *SMALL, slide=slide, entry=16_300 - 4001 * number)
        for number, (sketch, slide) in enumerate(cases)
    ]

    async def test(bench):
        for program in programs:
            await install(bench, program)
        for program in programs:
            await check(bench, program)

    run(test, **memory)


def check_networks(sketches, build):
    programs = [compile_network(sketch.network(), *build) for sketch in sketches]

    async def test(bench):
        for seed, program in enumerate(programs):
            await install(bench, program)
            await check(bench, program, seed)

    run(test, build)
    return programs


def test_short_tiles_drain_two_words_a_clock_into_rows_of_any_width_padding_and_stride():
    cases = list(product(range(13, 17), range(4), (1, 2)))
    sketches = [
        RandomNetwork(width, (4, width, 2))
        .weighted(8, (1, 1))
        .weighted(2, (2, 4), stride=(stride, stride), padding=(1, left, 0, 3 - left))
        for width, left, stride in cases
    ]
    drains = [program.instructions[1].drain for program in check_networks(sketches, ROOMY)]
    assert drains == [Drain.doubled(stride) for _, _, stride in cases]


@pytest.mark.parametrize("build", [SMALL, ROOMY])
def test_a_first_layer_of_even_stride_reads_pixel_pairs(build):
    cases = list(product((2, 4), (3, 4), range(3)))
    sketches = [
        RandomNetwork(left, (5, 14, 1), Preprocessing(normalise=left > 0)).weighted(
            3, (2, window), stride=(1, stride), padding=(1, left, 0, 2 - left)
        )
        for stride, window, left in cases
    ]
    for program, (stride, window, left) in zip(check_networks(sketches, build), cases, strict=True):
        pairs = stride == 2 or build is ROOMY
        assert program.instructions[-1].steps == 2 * (-(-(window + left % 2) // 2) if pairs else window)


@pytest.mark.parametrize(("side", "stride"), [(30, 1), (42, 2)])
def test_normalises_the_largest_flat_faint_and_extreme_crops_two_pixels_a_clock(side, stride):
    """The layer shows every seventh row. With a stride of 1, each word holds one pixel twice."""
    weights, zeros = np.eye(stride, dtype=int).reshape(stride, 1, stride, 1), np.zeros(stride, int)
    layer = Weighted(weights=weights, bias=zeros, shift=zeros, stride=(7, stride), clamp=(-128, 127))
    program = compile_network(RandomNetwork(0, (side, side, 1), Preprocessing()).add(layer).network(), *ROOMY)
    rng, spike = np.random.default_rng(0), np.eye(1, side * side, 3, dtype=int).reshape(side, side) * 255
    pictures = [spike, 255 - spike, spike * 0 + 255, rng.integers(2, size=spike.shape) * 255]
    pictures += [rng.integers(100, 100 + span, spike.shape) for span in (3, 8, 9, 40)]
    whole = Crop(width=side, height=side, taps=1, origin=(0, 0), across=(4096, 0), down=(0, 4096))

    async def test(bench):
        await install(bench, program)
        for picture in pictures:
            await check_crop(bench, program, picture.astype(np.uint8), whole)

    run(test, ROOMY)


def test_random_networks():
    check_networks([any_network(seed)[0] for seed in range(40, 64)], ROOMY)


def test_a_scratch_memory_that_is_larger_than_a_header_can_reach():
    build = ROOMY[0], replace(ROOMY[1], rows=8192)
    sketch = RandomNetwork(0, (40, 40, 2)).weighted(30, (1, 1)).weighted(30, (2, 2), groups=30, padding=(1, 1, 0, 0))
    check_networks([sketch.weighted(2, (1, 1), stride=(8, 8))], build)
    wide = [{"channels": 24, "window": (2, 1), "stride": (2, 1)}, {"channels": 24, "groups": 24, **SAME}]
    proposer, grey = random_proposer(0, wide), noise(150, 80)
    assert max(step.read_base for step in compile_proposer(proposer, grey.shape, *build).steps) > HEADER_REACH
    check_proposers([(proposer, grey)], build)


def test_random_proposers():
    check_proposers(map(any_proposer, range(5)))


def test_a_proposer_whose_short_tiles_drain_two_words_a_clock():
    """Into buffers with padding and with a stride, of even and odd widths, from a frame that is loaded as fast."""
    short = [{"channels": 4, "window": (1, 2), "padding": (0, 1, 0, 0)}, {"channels": 3, "window": (1, 1)}]
    proposer = random_proposer(0, [FIRST, *short, {"channels": 4, **SAME}, short[0]], HALVING)
    frames = [noise(45, 72), noise(22, 61)]
    for grey in frames:
        steps = compile_proposer(proposer, grey.shape, *ROOMY).steps
        drains = {step.instruction.name: step.instruction.drain for step in steps}
        assert (drains["layer 3"], drains["layer 5"]) == (Drain.DOUBLE, Drain.SPLIT)
    check_proposers([(proposer, grey) for grey in frames], ROOMY)


def test_a_proposer_in_segments_bands_and_strips_with_a_slow_memory():
    proposer, grey = random_proposer(0, [FIRST, {"channels": 4, **SAME}], HALVING), noise(29, 63)
    profile = compile_proposer(proposer, grey.shape, *SMALL).profile()
    assert profile["rewind"] > 0
    check_proposers([(proposer, grey)], **SLOW_MEMORY)


def test_a_segment_waits_for_the_stores_of_the_one_before(monkeypatch):
    """Each layer is made a segment of one strip, whose few weights would let the next load be read ahead at once."""
    band_count = Planner._band_count
    monkeypatch.setattr(
        Planner, "_band_count", lambda self, links: band_count(self, links) if len(links) == 1 else None
    )
    check_proposers([(random_proposer(0, [FIRST, {"channels": 2, "window": (1, 1)}]), noise(24, 24))])


def test_stores_wait_for_a_memory_that_is_far_slower_than_the_lanes():
    """Each of the head's runs gives more words than the queue holds, from a program that is already in the ring."""
    first = {"channels": 2, "window": (2, 1), "stride": (2, 1)}
    check_proposers([(random_proposer(0, [first]), noise(8, 60))], stalls=0.9)


def test_the_cost_model_is_close_with_an_ideal_memory():
    proposer, grey = random_proposer(0, [FIRST, {"channels": 4, **SAME}], HALVING), noise(40, 64)
    program = compile_proposer(proposer, grey.shape, *SMALL)

    async def test(bench):
        cycles = await check_frame(bench, proposer, program, grey)
        assert program.cycles - program.profile()["waiting"] < cycles == pytest.approx(program.cycles, rel=0.1)

    run(test, stalls=0, latency=(14, 14))


def test_wrong_programs_end_and_leave_the_core_working():
    build, rng = (replace(SMALL[0], watchdog_bits=11), SMALL[1]), np.random.default_rng(0)
    sound = compile_network(RandomNetwork(0, (2, 2, 1), Preprocessing()).weighted(3).network(), *build)

    async def test(bench):
        await install(bench, sound)
        for _ in range(8):  # the memory is full of garbage
            job = JOB.to_bytes(**JOB.from_bytes(rng.bytes(JOB.size)) | {"last_byte": 3, "slot": 1})
            await bench.run(job, limit=3000)
            await check(bench, sound)

    run(test, build)


def test_a_core_that_streams_has_no_rom():
    with pytest.raises(FfpError, match="has no ROM"):
        NetworkCore(*SMALL, compile_network(RandomNetwork(0, (1, 1, 2)).weighted(2).network(), *SMALL))


@pytest.mark.slow
@pytest.mark.parametrize(("build", "widest"), [((replace(SMALL[0], ring_words=256), SMALL[1]), 30), (ROOMY, 125)])
def test_many_random_proposers(build, widest):
    check_proposers((any_proposer(seed, widest) for seed in range(100, 160)), build)


@pytest.mark.slow
def test_many_random_networks():
    async def test(bench):
        for seed in range(500, 600):
            sketch, slide = any_network(seed)
            await install(bench, program := compile_network(sketch.network(), *ROOMY, slide=slide, entry=seed))
            await check(bench, program, seed)

    run(test, ROOMY, stalls=0.5)


@pytest.mark.slow
@pytest.mark.parametrize(("board", "shapes"), [("de0nano", [(121, 163), (17, 2047)]), ("ulx3s-85f", [(120, 160)])])
def test_the_shipped_networks_at_full_size(board, shapes):
    budget, detector = Budget.of_board(board), load_detector("neural")
    build = budget.sizes, budget.scratch
    check_proposers([(detector.proposer, noise(*shape)) for shape in shapes], build, stalls=0.5)

    async def test(bench):
        for network in (detector.check, load_model("default").classifier):
            await install(bench, program := budget.compile(network))
            await check(bench, program)

    run(test, build, **SLOW_MEMORY)
