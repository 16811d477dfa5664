import random
import runpy
from dataclasses import replace

import numpy as np
import pytest
from amaranth.sim import Simulator

from ffp.crop import Preprocessing
from ffp.engine import NetworkSizes
from ffp.errors import FfpError
from ffp.scratch import ScratchSizes
from ffp.skin import SizedSearch
from hdl.standalone import GaborSetup, HaarSetup, NetworkSetup, SensorSetup, SkinSetup, Status, StreamCore
from sim.faults.small_sensor import random_sensor
from sim.testbenches import haar_cases, skin_cases
from sim.testbenches.network_cases import RandomNetwork

SMALL_NETWORK = {"sizes": NetworkSizes(lanes=4, watchdog_bits=12), "scratch": ScratchSizes(banks=2, rows=128)}


def answers(setup, packets, limit=60_000):
    """The result packets, with random stalls on both sides."""
    core, rng, received = StreamCore(setup), random.Random(0), [[]]
    beats = [{"data": pixel, "last": n == len(packet)} for packet in packets for n, pixel in enumerate(packet, 1)][::-1]

    async def testbench(ctx):
        offered = False
        for _ in range(limit):
            if not offered:
                offered = bool(beats) and rng.random() < 0.8
                ctx.set(core.pixels.valid, offered)
                ctx.set(core.pixels.payload, beats.pop() if offered else {"data": 0xA5, "last": 1})
            ctx.set(core.results.ready, taking := rng.random() < 0.4)
            *_, room, valid, beat = await ctx.tick().sample(core.pixels.ready, core.results.valid, core.results.payload)
            offered = offered and not room
            if valid and taking:
                received[-1].append(beat.data)
                received.extend([[]] if beat.last else [])
            if len(received) > len(packets):
                return

    simulator = Simulator(core)
    simulator.add_clock(1e-8)
    simulator.add_testbench(testbench)
    simulator.run()
    return received[:-1]


def check(setup, pictures, limit=60_000):
    """Gives the number of results for each picture."""

    def in_order(beats):
        return sorted(beats, key=lambda beat: beat & setup.order_mask)

    packets = answers(setup, [setup.pixels(picture) for picture in pictures], limit)
    assert [(in_order(packet[:-1]), packet[-1]) for packet in packets] == [
        (in_order(setup.expected(picture)), Status.OK) for picture in pictures
    ]
    return [len(packet) - 1 for packet in packets]


def noise(*shape):
    return np.random.default_rng(sum(shape)).integers(256, size=shape, dtype=np.uint8)


def small_network(**settings):
    """Its output is a map of three channels, which the core holds in another order than the model's."""
    network = RandomNetwork(1, (4, 5, 1), Preprocessing()).weighted(3, (2, 2)).network()
    return NetworkSetup(network=network, **SMALL_NETWORK, **settings)


def small_detector(seed, frame, stages):
    rng = np.random.default_rng(seed)
    cascade = haar_cases.random_cascade(rng, (8, 6), stages)
    sizes = {"sizes": haar_cases.SMALL_SIZES, "scratch": haar_cases.SMALL_SCRATCH}
    return HaarSetup(frame=frame, cascade=cascade, scale_factor=1.5, **sizes), haar_cases.random_frame(rng, *frame)


def test_a_packet_of_the_wrong_length_gives_its_status_alone_and_spares_the_next():
    setup, picture = GaborSetup(frame=(13, 11)), noise(11, 13)
    pixels = setup.pixels(picture)
    wrong = [pixels[:1], pixels[:-1], [*pixels, 0], pixels * 2, pixels[:14]]
    statuses = [Status.SHORT, Status.SHORT, Status.LONG, Status.LONG, Status.SHORT]
    assert answers(setup, [*wrong, pixels]) == [*([each] for each in statuses), [*setup.expected(picture), Status.OK]]


def test_the_skin_core_gives_cells_and_regions():
    rng = np.random.default_rng(0)
    model = skin_cases.random_model(rng)
    setup = SkinSetup(frame=(19, 10), model=model, search=SizedSearch(spacings=(4, 2), smallest=2))
    pictures = [skin_cases.painted(rng, model, skin_cases.blobs(rng, 19, 10, 1.5)) for _ in range(2)]
    assert min(check(setup, pictures)) > setup.rows * setup.columns


def test_the_detector_gives_boxes_in_the_frame_or_a_status_alone():
    setup, picture = small_detector(0, (19, 12), [2, 2])
    found, plain = check(setup, [picture, np.zeros_like(picture)])
    assert (found > 3, plain) == (True, 0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2, 4])  # 3 gives a cascade that finds nothing
def test_the_detector_places_hits_from_every_strip_band_and_level(seed):
    setup, picture = small_detector(seed, (61 + seed, 50), [2, 3, 3])
    assert len(setup.scan_pass.strips) > len(setup.levels)
    assert max(strip.bands for strip in setup.scan_pass.strips) > 1
    assert check(setup, [picture], limit=400_000)[0] > 20


@pytest.mark.parametrize("frame", [(5, 4), (11, 7)])
def test_the_network_gives_its_outputs_in_the_models_order(frame):
    assert check(small_network(frame=frame), [noise(*frame[::-1]), noise(*frame[::-1]) // 3]) == [36, 36]


def test_a_network_whose_rom_is_blank_says_that_it_failed():
    setup = small_network()
    setup.program = replace(setup.program, words=setup.program.words * 0)
    assert answers(setup, [setup.pixels(noise(4, 5))]) == [[Status.FAILED]]


def small_sensor(frame):
    sizes = NetworkSizes(lanes=8, ring_words=128, watchdog_bits=14)
    return SensorSetup(frame=frame, sensor=random_sensor(0), sizes=sizes, scratch=ScratchSizes(banks=2, rows=256))


@pytest.mark.slow
def test_the_sensor_gives_each_face_with_its_expression():
    setup = small_sensor((45, 34))
    assert setup.proposer.segment_words  # so the memory between layers is used
    pictures = sorted(noise(30, 34, 45), key=lambda picture: -len(setup.expected(picture)))
    most, fewest = check(setup, [pictures[0], pictures[-1]])
    assert (most > 1, fewest) == (True, 0)


@pytest.mark.slow
def test_a_sensor_whose_rom_is_blank_says_that_it_failed(monkeypatch):
    setup = small_sensor((32, 32))
    [[networks, *others]] = setup.areas()
    monkeypatch.setattr(setup, "areas", lambda: [[replace(networks, image=[0] * networks.depth), *others]])
    assert answers(setup, [setup.pixels(noise(32, 32))]) == [[Status.FAILED]]


def test_a_picture_of_another_shape_is_refused():
    with pytest.raises(FfpError, match=r"shape \(11, 13\), not uint8 of shape \(13, 11\)"):
        GaborSetup(frame=(13, 11)).pixels(noise(13, 11))


def test_the_example_runs(pytestconfig, capsys):
    runpy.run_path(str(pytestconfig.rootpath / "examples" / "stream_core.py"), run_name="__main__")
    assert "in the gateware" in capsys.readouterr().out
