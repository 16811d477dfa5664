import gc
from dataclasses import replace

import numpy as np
import pytest

from ffp.crop import Crop, Preprocessing
from ffp.engine import JOB, NetworkSizes, compile_network, timing
from ffp.errors import FfpError
from ffp.layers import Pool, Weighted
from ffp.model_file import load_model
from ffp.scratch import ScratchSizes
from hdl.network import NetworkCore
from sim.testbenches.core_bench import CoreHarness, simulate
from sim.testbenches.network_cases import (
    SCRATCH,
    SIZES,
    RandomNetwork,
    any_network,
    check,
    check_crop,
    check_vector,
    install,
    rom_program,
)

SMALL = NetworkSizes(lanes=12, table_words=1500), ScratchSizes(banks=4, rows=512)
IDEAL_MEMORY = {"stalls": 0, "latency": (timing.MEMORY_LATENCY,) * 2}
PLAIN = Preprocessing(normalise=False)


def run(test, build=SMALL, program=None, **options):
    simulate(CoreHarness(NetworkCore(*build, program), build[1]), test, **options)


async def load(bench, sketch, build=SMALL, **options):
    program = compile_network(sketch.network(), *build, **options)
    await install(bench, program)
    return program


def check_all(cases, build=SMALL):
    """Each case is a sketch and its slide. Outputs must equal the model's, and cycles the cost model's."""

    async def test(bench):
        for number, (sketch, slide) in enumerate(cases):
            program = await load(bench, sketch, build, slide=slide, entry=number % 7)
            assert await check(bench, program, number) == program.cycles, f"case {number}"

    run(test, build, **IDEAL_MEMORY)


def identity(shape, preprocessing):
    """Shows the prepared crop itself."""
    clamp = (-128, 127) if preprocessing.normalise else (0, 255)
    layer = Weighted(weights=np.ones((1, 1, 1, 1), int), bias=np.array([0]), shift=np.array([0]), clamp=clamp)
    return RandomNetwork(0, (*shape, 1), preprocessing).add(layer)


def test_runs_its_rom_at_the_default_sizes_with_stalls():
    program = rom_program()
    run(lambda bench: check(bench, program), (SIZES, SCRATCH), program)


def test_random_networks():
    check_all(any_network(seed) for seed in range(16))


def test_settings_that_take_other_paths():
    wide_stride = RandomNetwork(1, (2, 21, 2)).weighted(2, (1, 2), stride=(1, 9))
    pooled_first = RandomNetwork(2, (4, 4, 1), PLAIN).add(Pool(kind="max", window=(2, 2), stride=(2, 2))).weighted(2)
    pooled_last = RandomNetwork(3, (5, 5, 2)).weighted(3, (1, 1)).add(Pool(kind="max", window=(3, 2), stride=(1, 2)))
    pyramid = RandomNetwork(4, (5, 11, 1), PLAIN)
    pyramid.weighted(1, (4, 4), shared=False, stride=(4, 4), padding=(1, 1, 2, 0)).weighted(3)
    too_wide_to_gather = RandomNetwork(5, (1, 33, 1), PLAIN).weighted(1)
    only_padding = RandomNetwork(6, (1, 1, 2)).weighted(1, (1, 1), shared=False, stride=(2, 2), padding=(1, 1, 1, 1))
    one_phase_padded = RandomNetwork(7, (4, 5, 2)).weighted(2, (2, 3), stride=(1, 2), padding=(0, 1, 0, 1))
    slid = [(pooled_first, (5, 6)), (pyramid, (7, 14)), (too_wide_to_gather, (2, 34))]
    check_all([*slid, *((sketch, None) for sketch in (wide_stride, pooled_last, only_padding, one_phase_padded))])


@pytest.mark.parametrize(("lanes", "banks"), [(4, 2), (24, 8), (20, 32)])
def test_other_builds(lanes, banks):
    sketch = RandomNetwork(1, (5, 5, 1), Preprocessing()).weighted(2, (2, 2), padding=(1, 0, 0, 1))
    sketch.add(Pool(kind="max", window=(2, 2), stride=(2, 2))).weighted(3)
    slid = RandomNetwork(2, (2, 2, 1), PLAIN).weighted(2)
    build = NetworkSizes(lanes=lanes, table_words=256), ScratchSizes(banks=banks, rows=512 // banks)
    check_all([(sketch, None), (slid, (4, 5))], build)


SMALLEST = NetworkSizes(lanes=4, table_words=1500, crops=0), ScratchSizes(banks=1, rows=2048, word_bits=16)


def test_a_build_with_no_cropper_and_single_port_memories():
    check_all((any_network(seed) for seed in range(16, 24)), SMALLEST)
    program = compile_network(rom_program().network, *SMALLEST)
    run(lambda bench: check(bench, program), SMALLEST, program)


@pytest.mark.slow
def test_many_random_networks_in_single_port_memories():
    build = replace(SMALLEST[0], table_words=1 << 14), replace(SMALLEST[1], rows=8192)
    check_all((any_network(seed) for seed in range(400, 500)), build)


def test_crops_at_every_tap_count_and_beyond_every_edge():
    grey = np.random.default_rng(0).integers(256, size=(23, 31), dtype=np.uint8)
    crops = [
        Crop(width=5, height=4, taps=1, origin=(-5000, 90000), across=(40000, -300), down=(-9, -31000)),
        Crop.of_box((3.3, 4.1, 9, 8), 5, 4, roll=-0.4),
        Crop.of_box((-8, -9, 50, 40), 5, 4, roll=2.5),
        Crop.of_box((-4000, -3000, 8100, 7000), 5, 4),
    ]

    async def test(bench):
        program = await load(bench, identity((4, 5), PLAIN))
        for slot, crop in enumerate(crops):
            await check_crop(bench, program, grey, crop, slot)
        widest = np.random.default_rng(1).integers(256, size=(512, 2047), dtype=np.uint8)
        await check_crop(bench, program, widest, Crop.of_box((2030, 500, 20, 15), 5, 4), slot=6)
        await check_crop(bench, program, widest.T, Crop.of_box((500, 2030, 20, 20), 5, 4), slot=6)

    run(test, latency=(1, 45))


def test_normalises_flat_faint_and_extreme_pictures():
    rng = np.random.default_rng(0)
    spike = np.eye(1, 35, 17, dtype=int).reshape(5, 7) * 255
    pictures = [spike, 255 - spike, spike * 0, spike * 0 + 255, rng.integers(2, size=(5, 7)) * 255]
    pictures += [rng.integers(100, 100 + span, (5, 7)) for span in (3, 8, 9, 40)]
    whole = Crop(width=7, height=5, taps=1, origin=(0, 0), across=(4096, 0), down=(0, 4096))

    async def test(bench):
        program = await load(bench, identity((5, 7), Preprocessing()))
        for picture in pictures:
            await check_crop(bench, program, picture.astype(np.uint8), whole)

    run(test, stalls=0)


def test_every_shift_with_extreme_biases():
    rng, shift = np.random.default_rng(0), np.repeat(np.arange(24), 4)
    near = np.clip(rng.integers(-300, 300, len(shift)) << shift, -(1 << 23), (1 << 23) - 1)
    bias = np.where(rng.random(len(shift)) < 0.7, near, rng.choice([-(1 << 23), (1 << 23) - 1], len(shift)))
    weights = rng.choice([-128, -1, 1, 127], (len(shift), 1, 1, 2))
    layers = [Weighted(weights=weights, bias=bias, shift=shift, clamp=clamp) for clamp in ((-128, 127), (0, 255))]
    check_all((RandomNetwork(0, (1, 1, 2)).add(layer), None) for layer in layers)


@pytest.mark.parametrize(("fan_in", "positions"), [(7, 3), (8, 2), (16, 1), (31, 1)])
def test_worst_sums_do_not_wrap(fan_in, positions):
    build = replace(SMALL[0], sum_bits=18, wide_sum_bits=20), SMALL[1]
    weights = np.array([-128, 127]).reshape(2, 1, 1, 1).repeat(fan_in, 3)
    layer = Weighted(weights=weights, bias=np.array([0, 0]), shift=np.array([13, 13]), clamp=(-128, 127))

    async def test(bench):
        program = await load(bench, RandomNetwork(0, (1, 6, fan_in)).add(layer), build)
        assert program.instructions[-1].positions == positions
        await check_vector(bench, program, np.full((1, 6, fan_in), -128))

    run(test, build)


def test_wrong_jobs_and_tables_end_and_leave_the_core_working():
    build = replace(SMALL[0], watchdog_bits=10, table_words=100), SMALL[1]
    rng = np.random.default_rng(0)

    async def test(bench):
        results = []
        for _ in range(4):
            await bench.write_table(rng.integers(1 << 32, size=100).tolist())
            job = JOB.to_bytes(**JOB.from_bytes(rng.bytes(JOB.size)) | {"last_byte": 3})
            results.append((await bench.run(job, limit=2000))[0])
            program = await load(bench, RandomNetwork(0, (2, 2, 1), Preprocessing()).weighted(3), build)
            await bench.write_table([0xFFFF_FFFF] * 20, address=128)  # outside the table
            await check(bench, program)
        assert b"" in results

    run(test, build)


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
def test_refuses_a_program_for_another_build():
    with pytest.raises(FfpError, match="compiled for"):
        NetworkCore(*SMALL, rom_program())
    gc.collect()


@pytest.mark.slow
@pytest.mark.parametrize("first", range(100, 400, 100))
def test_many_random_networks(first):
    build = NetworkSizes(lanes=12, table_words=1 << 14), ScratchSizes(banks=4, rows=2048)
    check_all((any_network(seed) for seed in range(first, first + 100)), build)


@pytest.mark.slow
def test_the_default_network_and_a_slid_pyramid_at_full_size():
    pyramid = RandomNetwork(0, (25, 31, 1), Preprocessing())
    pyramid.weighted(1, (4, 4), shared=False, stride=(4, 4), padding=(0, 0, 3, 1))
    pyramid.weighted(1, (4, 4), shared=False, stride=(4, 4), padding=(0, 0, 1, 0)).weighted(4)
    sizes = replace(SIZES, table_words=16_384)  # the usual table is too small for this model
    programs = [compile_network(network, sizes, SCRATCH) for network in load_model("default").networks.values()]
    programs.append(compile_network(pyramid.network(), sizes, SCRATCH, slide=(33, 47)))

    async def test(bench):
        for program in programs:
            await bench.write_table(program.words)
            assert await check(bench, program) == program.cycles

    run(test, (sizes, SCRATCH), **IDEAL_MEMORY)


def test_runs_in_a_scratch_memory_larger_than_it_can_address():
    check_all([any_network(3)], (SMALL[0], ScratchSizes(banks=4, rows=8192)))
