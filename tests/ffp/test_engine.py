"""What the compiler accepts, refuses and predicts. tests/hdl/network runs its programs."""

import numpy as np
import pytest

from ffp.crop import Crop, Preprocessing
from ffp.engine import JOB, NetworkSizes, compile_network
from ffp.errors import FfpError
from ffp.layers import Pool, Weighted
from ffp.model_file import load_model
from ffp.scratch import ScratchSizes
from sim.testbenches.network_cases import RandomNetwork
from training import architectures

SIZES, SCRATCH = NetworkSizes(table_words=7168), ScratchSizes(rows=512)


def compiled(sketch, sizes=SIZES, scratch=SCRATCH, **options):
    return compile_network(sketch.network(), sizes, scratch, **options)


def face(side=48):
    return RandomNetwork(0, (side, side, 1), Preprocessing())


def test_the_job_fits_the_link():
    assert JOB.size <= 32


def test_the_default_preset_is_as_quick_from_the_sdram_as_from_a_table():
    network = architectures.default(load_model("default").classifier.heads)
    streamed, from_a_table = (compile_network(network, sizes, SCRATCH).cycles for sizes in (NetworkSizes(), SIZES))
    assert 0 < streamed <= from_a_table < 52_000


def test_a_plain_convolutional_network_keeps_the_lanes_busy():
    same, halve = {"padding": (1, 1, 1, 1), "clamp": (0, 255)}, Pool(kind="max", window=(2, 2), stride=(2, 2))
    sketch = face().weighted(16, (4, 4), stride=(2, 2), **same).add(halve).weighted(24, (3, 3), **same)
    sketch.weighted(24, (3, 3), **same).add(halve).weighted(24, (3, 3), **same)
    program = compiled(sketch.add(Pool(kind="mean", window=(6, 6), stride=(1, 1))).weighted(7))
    assert program.profile()["layer 4"] < 12 * 12 * 24 * 216 / SIZES.lanes / 0.85
    assert program.cycles < 60_000


def test_a_slid_pyramid_takes_at_most_40_cycles_a_position():
    sketch = RandomNetwork(0, (25, 31, 1), Preprocessing())
    sketch.weighted(1, (4, 4), shared=False, stride=(4, 4), padding=(0, 0, 3, 1))
    sketch.weighted(1, (4, 4), shared=False, stride=(4, 4), padding=(0, 0, 1, 0)).weighted(4)
    profile = compiled(sketch, slide=(33, 47)).profile()
    assert sum(profile[f"layer {number}"] for number in (1, 2, 3)) <= 40 * 9 * 17


def test_accepts_the_worst_dense_layer_on_a_whole_crop():
    layer = Weighted(weights=np.full((10, 48, 48, 1), -128), bias=np.zeros(10, int), shift=np.zeros(10, int))
    sketch = RandomNetwork(0, (48, 48, 1), Preprocessing(normalise=False)).add(layer)
    assert 4 * len(compiled(sketch).words) < 1.02 * layer.weights.size
    with pytest.raises(FfpError, match=r"layer 1 could need sums of 28 bits, but this build has 27"):
        compiled(sketch, NetworkSizes(wide_sum_bits=27))


def test_a_layer_drains_one_word_a_clock_if_the_wider_rows_for_two_do_not_fit():
    sketch = RandomNetwork(0, (7, 7, 2)).weighted(32, (1, 1)).weighted(2, (2, 2), stride=(4, 1))
    programs = [compiled(sketch, NetworkSizes(), ScratchSizes(rows=rows)) for rows in (128, 64)]
    assert [program.instructions[1].doubles for program in programs] == [True, False]


def test_narrow_and_depthwise_weights_are_packed():
    def weight_bytes(**settings):
        return compiled(RandomNetwork(0, (4, 4, 8)).weighted(8, (2, 2), **settings)).instructions[-1].weights.nbytes

    assert (weight_bytes(), weight_bytes(weight_bits=4), weight_bytes(groups=8)) == (256, 128, 32)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: compiled(face().weighted(13)), r"needs 32,\d+ bytes for weights.*room for 28,672"),
        (lambda: compiled(face(4).weighted(2), entry=7160), "room for 32"),
        (lambda: compiled(face(4).weighted(2), NetworkSizes(), entry=16_379), "room for 64"),
        (
            lambda: compiled(RandomNetwork(0, (1, 17, 130)).weighted(2, (1, 1)), NetworkSizes(ring_words=128)),
            "layer 1 have 260 bytes of weights, but this build's ring buffer can repeat 256",
        ),
        (
            lambda: compiled(face(92).weighted(2, (3, 3), stride=(3, 3)), NetworkSizes(), ScratchSizes()),
            "input and output of scale take 34,",
        ),
        (
            lambda: compiled(face().weighted(30, (1, 1)), NetworkSizes(), ScratchSizes(rows=4096)),
            "layer 1 take 69,120 bytes, but a layer can have 65,536",
        ),
        (lambda: NetworkSizes(drain_words=3), "drain_words"),
        (lambda: NetworkSizes(logic_lanes=68), "logic_lanes must be an integer from 0 to 64"),
        (lambda: NetworkSizes(logic_lanes=6), "logic_lanes must be a multiple of 4"),
        (lambda: compiled(face().weighted(8, (1, 1))), "activations of layer 1 take 18,432 bytes"),
        (lambda: compiled(face().weighted(6, (1, 1))), "input and output of layer 1 take 18,432 bytes"),
        (lambda: compiled(face().weighted(1, (40, 40), padding=(9, 9, 30, 30)), slide=(49, 48)), "unrolls"),
        (lambda: compiled(face().weighted(2), slide=(47, 50)), "slide's height"),
        (lambda: compiled(RandomNetwork(0, (2, 2, 1)).weighted(2), slide=(3, 3)), "takes a crop can be slid"),
        (lambda: compiled(face().weighted(2), NetworkSizes(watchdog_bits=12)), "allows 2,048"),
        (lambda: compiled(face(4).weighted(2), scratch=ScratchSizes(banks=8)), "need 16 scratch banks"),
        (lambda: NetworkSizes(lanes=6), "multiple of 4"),
        (lambda: NetworkSizes(sum_bits=24, wide_sum_bits=23), "wide_sum_bits"),
    ],
)
def test_says_what_does_not_fit(attempt, message):
    with pytest.raises(FfpError, match=message):
        attempt()


def test_refuses_wrong_jobs_and_results():
    cropped, raw = compiled(face(4).weighted(2)), compiled(RandomNetwork(0, (1, 1, 3)).weighted(2))
    crop = cropped.crop((0, 0, 8, 8))
    for attempt, message in [
        (lambda: cropped.job(7, (10, 10), crop), "slot"),
        (lambda: cropped.job(0, (10, 2048), crop), "does not fit a slot"),
        (lambda: cropped.job(0, (10, 10), Crop.of_box((0, 0, 8, 8), 4, 5)), "height and width"),
        (lambda: cropped.job(0, (10, 10), cropped.crop((8190, 0, 8, 8))), "too far outside"),
        (lambda: cropped.vector_job(0), "takes a crop"),
        (lambda: cropped.outputs(b""), "gave 0 bytes, not 2"),
        (lambda: raw.job(0, (10, 10), crop), "takes a raw vector"),
        (lambda: raw.vector_frame(np.array([1, 2, 128])), "from -128 to 127"),
        (lambda: raw.vector_frame(np.array([1, 2])), "expected"),
    ]:
        with pytest.raises(FfpError, match=message):
            attempt()
