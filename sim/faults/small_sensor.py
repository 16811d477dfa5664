"""The sensor build at a size that is quick to simulate. All but the sizes and the networks is as on a real board."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from boards import load_board
from ffp.camera import CameraSizes
from ffp.crop import Preprocessing
from ffp.detector import Branch, Detector, Proposer
from ffp.detector.detector import SCORE_RANGE
from ffp.model_file import CLASSES, CLASSIFIER, Model
from ffp.network import Head
from ffp.sensor.spec import SensorSpec
from hdl.design import Design, design_for
from sim.testbenches.detector_cases import proposer_with, random_check
from sim.testbenches.network_cases import RandomNetwork

CAMERA = CameraSizes(width=48, height=40, timeout_bits=19)

BOARD = replace(
    load_board("de0nano").with_sensor(),
    clock_mhz=48,
    sizes={
        "scratch": {"banks": 4, "rows": 2048},
        "network": {"lanes": 16},
        "camera": vars(CAMERA),
        "sensor": {"host_idle_ms": 100},
    },
)

# Its frames are padded to outlast the reading back of the camera's register, and its UART is quicker than a real
# sensor's. So every frame is searched and has its line, and no wrong result can hide in a dropped frame.
LEADING_LINES, _BAUD = 90, 1_500_000

_STRIDES = 8, 16
_CANDIDATES, _SIDE = 4, 20  # in a typical picture: how many, and their size in pixels


def small_design() -> Design:
    design = design_for(BOARD)
    return replace(design, spec=replace(design.spec, start_baud=_BAUD))


def noise_pictures(seed: int) -> Iterator[np.ndarray]:
    """Of the stored frame's size, which they reach unchanged."""
    rng = np.random.default_rng(seed)
    while True:
        yield rng.integers(256, size=(CAMERA.height, CAMERA.width), dtype=np.uint8)


def _near_cells(branch: Branch, stride: int) -> Branch:
    """Makes its candidates lie near their cells, so that their crops are not outside the picture."""
    shift, side = branch.head.shift + np.array([0, 2, 2, 2, 2, 2]), 16 * _SIDE // stride
    bias = np.array([0, 8, 8, side, 0, side]) << shift
    return replace(branch, head=replace(branch.head, shift=shift, bias=bias))


def random_sensor(seed: int) -> SensorSpec:
    """Its small networks of random weights find faces in noise. Unlike trained ones, they show a wrong pixel."""
    branches = proposer_with(_STRIDES, seed).branches
    proposer = Proposer(tuple(map(_near_cells, branches, _STRIDES)))
    scores = np.concatenate([cells[..., 0].ravel() for cells in proposer.run(next(noise_pictures(seed)))])
    check = random_check(seed, 6, 8, (-0.1, -0.2, 1.25, 1.4))
    first, last = check.weighted_layers
    detector = Detector(
        proposer=proposer,
        check=replace(check, layers=(first, replace(last, shift=last.shift + 2))),  # it barely moves the boxes
        candidate_score=max(int(np.sort(scores)[-_CANDIDATES]), -127),
        threshold=SCORE_RANGE[0],
        calibration=(0.2, 0.0),
    )
    sketch = RandomNetwork(seed, (6, 6, 1), Preprocessing()).weighted(3, fraction_bits=5)
    classifier = replace(sketch.network(), heads=(Head(name=CLASSES, labels=("one", "two", "three")),))
    return SensorSpec(detector=detector, model=Model({CLASSIFIER: classifier}), settling_frames=1)
