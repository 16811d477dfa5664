from dataclasses import replace

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import wiring

from ffp import frame_store
from ffp.haar import plan
from ffp.haar.cascade import Cascade, Rectangle, Stage, Stump
from ffp.haar.levels import pyramid_levels
from ffp.haar.program import PATTERNS, STAGE, TERM, Fold, feature_terms
from ffp.haar.quantise import Node, quantise_stage
from ffp.haar.scan import scan
from ffp.scratch import ScratchSizes
from hdl.haar import HaarCore, stump
from hdl.pipeline import register
from sim.testbenches.compiled import simulate_compiled
from sim.testbenches.core_bench import CoreHarness, simulate
from sim.testbenches.haar_cases import SMALL_SCRATCH, SMALL_SIZES, random_cascade, random_frame, scan_on_core


def run(test, scratch=SMALL_SCRATCH, sizes=SMALL_SIZES, simulator=simulate, **options):
    simulator(CoreHarness(HaarCore(sizes, scratch), scratch), test, **options)


def check_scan(grey, cascade, levels, scratch=SMALL_SCRATCH, sizes=SMALL_SIZES, **options):
    expected = scan(grey, cascade, levels)
    assert len(expected) > 3

    async def test(bench):
        hits = await scan_on_core(bench, grey, cascade, levels, sizes, scratch)
        assert hits.tolist() == expected.tolist()

    run(test, scratch, sizes, **options)


def test_equals_the_scan_over_strips_bands_and_a_long_stage():
    rng = np.random.default_rng(3)
    cascade = random_cascade(rng, (8, 7), [2, 3, 10, 1])
    check_scan(random_frame(rng, 37, 26), cascade, pyramid_levels(37, 26, cascade.window, 1.45))


@pytest.mark.parametrize(("seed", "stalls"), [(0, 0), (3, 0.5)])
def test_equals_the_scan_with_trees(seed, stalls):
    rng = np.random.default_rng(seed)
    cascade, grey = random_cascade(rng, (9, 6), [2, 3], max_nodes=5), random_frame(rng, 22, 16)
    levels = pyramid_levels(22, 16, cascade.window, 1.6)
    stages = tuple(Stage(tuple(s._replace(gates=False) for s in stumps), bias) for stumps, bias in cascade.stages)
    assert scan(grey, cascade, levels).tolist() != scan(grey, replace(cascade, stages=stages), levels).tolist()
    check_scan(grey, cascade, levels, stalls=stalls)


def test_equals_the_scan_when_shrinking_a_lot():
    rng = np.random.default_rng(4)
    cascade = random_cascade(rng, (6, 10), [2, 2])
    grey = random_frame(rng, 15, 17).repeat(9, axis=0).repeat(9, axis=1)[:-2]
    check_scan(grey, cascade, pyramid_levels(135, 151, cascade.window, 3.3, min_size=30), stalls=0.6)


def test_equals_the_scan_with_the_boards_sixteen_lanes_and_gathered_writes():
    rng = np.random.default_rng(8)
    cascade = random_cascade(rng, (7, 6), [3, 4])
    levels = pyramid_levels(50, 16, cascade.window, 2.0)
    assert [level.step for level in levels] == [2, 1]
    sizes = replace(SMALL_SIZES, write_words=4, trees=0)
    check_scan(random_frame(rng, 50, 16), cascade, levels, ScratchSizes(banks=16, rows=32), sizes)


@pytest.mark.parametrize(("scale", "stalls"), [(40, 0), (2.1, 0.97)], ids=["a large scale", "a slow memory"])
def test_the_lanes_wait_for_gathered_words_when_pixels_come_slowly(scale, stalls):
    corner = Stump((Rectangle(2, 2, 4, 4, -1), Rectangle(4, 2, 2, 4, 2)), 0, 1)
    cascade = Cascade(window=(6, 6), stages=(Stage((corner,), -1),))
    grey = np.random.default_rng(0).integers(256, size=(int(12 * scale), int(30 * scale)), dtype=np.uint8)
    levels = pyramid_levels(*grey.shape[::-1], cascade.window, scale)[1:2]
    sizes, scratch = replace(SMALL_SIZES, write_words=4), ScratchSizes(banks=16, rows=32)
    check_scan(grey, cascade, levels, scratch, sizes, simulator=simulate_compiled, stalls=stalls)


def usual_feature(across, down, bright_cells, sign):
    """As OpenCV writes one: a grid of 2x2 cells, less a multiple of some of them."""
    weight = across * down // len(bright_cells)
    cells = (Rectangle(1 + 2 * x, 2 * y, 2, 2, sign * weight) for x, y in bright_cells)
    return (Rectangle(1, 0, 2 * across, 2 * down, -sign), *cells)


def test_equals_the_scan_with_every_pattern_either_way_up():
    grids = [(2, 1, [(1, 0)]), (1, 2, [(0, 1)]), (3, 1, [(1, 0)]), (1, 3, [(0, 1)]), (2, 2, [(0, 0), (1, 1)])]
    features = [usual_feature(*grid, sign) for grid in grids for sign in (1, -1)]
    assert {term.pattern for parts in features for term in feature_terms(parts)} == {*range(len(Fold), len(PATTERNS))}
    rng = np.random.default_rng(9)
    stage = quantise_stage([Node(parts, rng.normal(0, 0.2), rng.uniform(0.5, 1), 0.0) for parts in features], 3.7)
    cascade = Cascade(window=(7, 6), stages=(stage,))
    check_scan(random_frame(rng, 26, 14), cascade, pyramid_levels(26, 14, cascade.window)[:1])


def with_output_register(unit):
    """The unit as a newcomer would change it, with a register on its output and one more clock of latency."""

    class Slower(wiring.Component):
        latency = unit.latency + 1

        def __init__(self, *arguments):
            inner = unit(*arguments)
            super().__init__(inner.signature)
            self.unit = inner

        def __getattr__(self, name):
            return getattr(vars(self).get("unit"), name)

        def elaborate(self, platform):
            m = Module()
            m.submodules.unit = self.unit
            ports = zip(self.signature.flatten(self), self.signature.flatten(self.unit), strict=True)
            for (_, member, outer), (_, _, inner) in ports:
                m.d.comb += inner.eq(outer) if member.flow == wiring.In else outer.eq(register(m, "extra", inner))
            return m

    return Slower


def test_the_lanes_follow_the_latencies_that_their_units_declare(monkeypatch):
    for name in ("PartialSummer", "FeatureFolder", "LimitMultiplier", "Comparator", "VoteGate", "ScoreAccumulator"):
        monkeypatch.setattr(stump, name, with_output_register(getattr(stump, name)))
    rng = np.random.default_rng(0)
    cascade = random_cascade(rng, (9, 6), [2, 3], max_nodes=5)
    check_scan(random_frame(rng, 22, 16), cascade, pyramid_levels(22, 16, cascade.window, 1.6))


def test_loses_no_hit_when_every_window_is_one():
    rng = np.random.default_rng(5)
    (stage,) = random_cascade(rng, (6, 6), [1]).stages
    cascade = Cascade(window=(6, 6), stages=(Stage(stage.stumps, bias=1 << 14),))
    check_scan(random_frame(rng, 32, 24), cascade, pyramid_levels(32, 24, cascade.window, 2.0)[1:], stalls=0.5)


def term_entry(pattern, gates=0):
    return TERM.to_bytes(x=2, dx=1, y=2, dy=1, pattern=pattern, gates=gates)


def wrong_stages(*entries):
    return (STAGE.to_bytes(bias=0, entries=len(entries)) + b"".join(entries)) * 3


WRONG_CASCADES = {
    "zeros": bytes(64),
    "stages that end on a gating stump": wrong_stages(term_entry(len(Fold), gates=1), b"\xff" * 4),
    "stages that end within a stump": wrong_stages(term_entry(Fold.TRIPLE), term_entry(15)),
    "stages that lack their last vote": wrong_stages(term_entry(15), term_entry(Fold.CLOSE)),
}


@pytest.mark.parametrize("wrong", WRONG_CASCADES)
def test_a_wrong_job_ends_and_leaves_the_core_whole(wrong):
    rng = np.random.default_rng(6)
    cascade, grey = random_cascade(rng, (6, 6), [2, 2]), random_frame(rng, 16, 14)
    levels = pyramid_levels(16, 14, cascade.window)[:1]

    def garbage(record, **kept):
        return record.pack(**{**record.unpack(int.from_bytes(rng.bytes(record.size), "little")), **kept})

    async def test(bench):
        strips = [
            garbage(plan.STRIP, x_step=5 << 24, last_row=7, last_column=columns, words=words)
            for columns, words in [(1, 0), (9, 30)]
        ]
        bench.store(frame_store.SCAN_PLAN_ADDRESS, b"".join(s.to_bytes(2 * plan.STRIP_WORDS, "little") for s in strips))
        bench.store(frame_store.CASCADE_ADDRESS, WRONG_CASCADES[wrong])
        job = garbage(plan.JOB, strips=2, stages=3, inner_width=0, inner_height=1, flat_limit=0)
        await bench.run(job.to_bytes(plan.JOB.size, "little"), limit=20_000)
        hits = await scan_on_core(bench, grey, cascade, levels, SMALL_SIZES, SMALL_SCRATCH)
        assert hits.tolist() == scan(grey, cascade, levels).tolist() != []

    run(test)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_equals_the_scan_on_random_cases(seed):
    rng = np.random.default_rng(100 + seed)
    banks = int(rng.choice([2, 4, 8, 16, 32]))
    hits = []
    while len(hits) < 20:  # some random cascades reject nearly everything, which would test little
        window, max_nodes = tuple(rng.integers(6, 11, 2).tolist()), (1, 2, 7)[seed % 3]
        cascade = random_cascade(rng, window, rng.integers(1, 12, 3), max_nodes)
        grey = random_frame(rng, *rng.integers(30, 50, 2).tolist())
        levels = pyramid_levels(*grey.shape[::-1], cascade.window, rng.uniform(1.3, 2.2))
        hits = scan(grey, cascade, levels)
    scratch = ScratchSizes(banks=banks, rows=max(512 // banks, 32))
    sizes = replace(SMALL_SIZES, write_words=1 << seed % 4)
    check_scan(grey, cascade, levels, scratch, sizes, seed=seed, stalls=rng.uniform(0, 0.7))
