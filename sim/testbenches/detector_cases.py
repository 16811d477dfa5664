"""Random detectors, and runs through a core bench, shared by the detector core's tests in both simulators."""

import numpy as np

from ffp import frame_store
from ffp.crop import Box, Preprocessing
from ffp.detector import Detector, Proposer
from ffp.detector.detector import CHECK_OUTPUTS, SCORE_RANGE
from ffp.detector.job import DetectJob
from ffp.detector.portrait import portrait_crop
from ffp.detector.proposer import PIXELS_A_WORD
from ffp.engine import NetworkSizes, compile_network, compile_proposer
from ffp.network import Network
from ffp.scratch import ScratchSizes
from hdl.detector import DetectorCore
from hdl.network import NetworkCore
from hdl.standalone.job_register import WithJobRegister
from sim.testbenches.core_bench import CoreBench, CoreHarness
from sim.testbenches.network_cases import RandomNetwork, check, install, random_proposer

BUILD = NetworkSizes(lanes=8, ring_words=128), ScratchSizes(banks=2, rows=512)


def proposer_with(strides: tuple[int, ...], seed: int = 0) -> Proposer:
    """A branch of one small layer for each stride."""
    branches, reached = [], (1, PIXELS_A_WORD)
    for stride in strides:
        down, across = window = stride // reached[0], stride // reached[1]
        branches.append([{"channels": 2, "window": window, "stride": window, "padding": (0, 0, down - 1, across - 1)}])
        reached = (stride, stride)
    return random_proposer(seed, *branches)


def random_check(seed: int, height: int, width: int, region: Box) -> Network:
    sketch = RandomNetwork(seed, (height, width, 1), Preprocessing(region=region))
    sketch.weighted(2, (height // 2, width // 2), stride=(height // 2, width // 2)).weighted(len(CHECK_OUTPUTS.labels))
    return Network(
        input_shape=sketch.input_shape,
        layers=tuple(sketch.layers),
        heads=(CHECK_OUTPUTS,),
        preprocessing=sketch.preprocessing,
    )


def random_detector(seed: int, grey: np.ndarray, candidates: int) -> Detector:
    """With at least this many candidates in `grey`."""
    proposer = proposer_with((4, 8), seed)
    scores = np.concatenate([cells[..., 0].ravel() for cells in proposer.run(grey)])
    least = max(int(np.sort(scores)[-candidates]), -127)
    checker = random_check(seed, 6, 8, (-0.1, -0.2, 1.25, 1.4))
    return Detector(proposer=proposer, check=checker, candidate_score=least, threshold=0)


def harness() -> CoreHarness:
    return CoreHarness(WithJobRegister(DetectorCore(NetworkCore(*BUILD))), BUILD[1])


async def check_detect(bench: CoreBench, seed: int, shape: tuple[int, int], candidates: int) -> tuple[int, int]:
    """Runs a random detector and expression network on noise, against the model. Gives the faces and the checks."""
    grey, slot = np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8), seed % frame_store.SLOTS
    detector, framing = random_detector(seed, grey, candidates), Preprocessing(region=(0.1, 0, 0.8, 0.9))
    expression = RandomNetwork(seed, (4, 5, 1), framing).weighted(3).network()
    proposer = compile_proposer(detector.proposer, shape, *BUILD, entry=100)
    programs = [compile_network(detector.check, *BUILD, entry=9000), compile_network(expression, *BUILD, entry=16000)]
    scores = [face.score for face in detector.find(grey, SCORE_RANGE[0])]
    threshold = sorted(scores)[len(scores) // 2]  # so that some pass and some fail
    job = DetectJob(
        detector=detector,
        frame_shape=shape,
        threshold=threshold,
        proposer_entry=proposer.entry,
        check=programs[0],
        expression=programs[1],
    )
    for program in (proposer, *programs):
        await install(bench, program)
    bench.store(frame_store.slot_address(slot), frame_store.grey_plane(grey))
    bench.store(job.settings_address(slot), job.settings)

    result, _ = await bench.run(job.to_bytes(slot))
    faces = detector.find(grey, threshold)
    assert job.faces(result) == faces
    for face, outputs in zip(faces, job.expressions(result), strict=True):
        portrait = framing.prepare(portrait_crop(face, framing, 5, 4).sample(grey))
        np.testing.assert_array_equal(outputs, expression.run(portrait[None])[0])
    await check(bench, programs[1], seed)  # an ordinary job
    return len(faces), job.checks(result)
