"""The core that streams its programs. test_core.py covers the arithmetic, which a core with a table shares."""

import numpy as np

from ffp.crop import Preprocessing
from ffp.engine import NetworkSizes, compile_network, compile_proposer
from ffp.layers import Pool
from ffp.scratch import ScratchSizes
from hdl.network import NetworkCore
from sim.testbenches.core_bench import CoreHarness, simulate
from sim.testbenches.network_cases import RandomNetwork, check, check_frame, install, random_proposer

SMALL = NetworkSizes(lanes=16, ring_words=128), ScratchSizes(banks=4, rows=64)
SAME = {"window": (3, 3), "padding": (1, 1, 1, 1)}


def run(test, build=SMALL, **options):
    simulate(CoreHarness(NetworkCore(*build), build[1]), test, **options)


def test_runs_networks_that_are_longer_than_its_ring():
    convolutions = RandomNetwork(0, (6, 6, 1), Preprocessing()).weighted(6, (2, 2)).weighted(8, (3, 3), weight_bits=4)
    convolutions.add(Pool(kind="max", window=(2, 2), stride=(1, 1))).weighted(6)
    one_long_bundle = RandomNetwork(1, (1, 1, 300)).weighted(2)
    slid = RandomNetwork(2, (3, 3, 1), Preprocessing()).weighted(3)
    cases = [(convolutions, None, 0), (one_long_bundle, None, 16000), (slid, (5, 5), 777)]
    programs = [compile_network(each.network(), *SMALL, slide=slide, entry=entry) for each, slide, entry in cases]

    async def test(bench):
        for program in programs:
            await install(bench, program)
        for program in programs:
            await check(bench, program)

    run(test, latency=(1, 45))


def test_runs_a_proposer_in_strips_and_bands():
    first = [{"channels": 4, "window": (6, 3), "stride": (4, 2), "padding": (2, 1, 2, 1), "clamp": (0, 255)}]
    second = [{"channels": 4, "groups": 4, "stride": (2, 2), **SAME}, {"channels": 3, "window": (1, 1)}]
    proposer = random_proposer(0, first, second)
    grey = np.random.default_rng(0).integers(256, size=(27, 45), dtype=np.uint8)
    program = compile_proposer(proposer, grey.shape, *SMALL, entry=5)
    print(program.profile())
    run(lambda bench: check_frame(bench, proposer, program, grey))
