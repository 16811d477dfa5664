"""The detector core against the spec, with a stand-in for the network core, so that every value can be chosen."""

from dataclasses import dataclass, replace
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest

from ffp import frame_store
from ffp.crop import Preprocessing
from ffp.detector import Detection, Detector, Proposer
from ffp.detector.detector import CHECK_OUTPUTS, check_limit
from ffp.detector.job import DetectJob
from ffp.detector.portrait import portrait_crop
from ffp.engine import NetworkSizes, compile_network
from ffp.errors import FfpError
from ffp.network import Network
from ffp.scratch import ScratchSizes
from hdl.detector import DetectorCore
from hdl.standalone.job_register import WithJobRegister
from sim.testbenches.compiled import simulate_compiled
from sim.testbenches.core_bench import CoreHarness
from sim.testbenches.detector_cases import proposer_with, random_check
from sim.testbenches.network_cases import RandomNetwork
from sim.testbenches.scripted_network import GIVE_UP, JOB_WORDS, LOG_ADDRESS, SCRIPT_ADDRESS, ScriptedNetwork

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")

BUILD, SLOT, LEAST = (NetworkSizes(), ScratchSizes()), 5, 20
EXPRESSION = RandomNetwork(0, (6, 10, 1), Preprocessing(region=(-0.3, 0.2, 0.3, 0.2))).weighted(5).network()


@cache
def detector(strides=(8, 16, 32)):
    check = random_check(0, 32, 24, (-0.21, -0.05, 1.25, 1.4))
    return Detector(proposer=proposer_with(strides), check=check, candidate_score=LEAST, threshold=0)


def detect_job(shape, threshold=0, strides=(8, 16, 32), expression=None):
    return DetectJob(
        detector=detector(strides),
        frame_shape=shape,
        threshold=threshold,
        proposer_entry=0,
        check=compile_network(detector(strides).check, *BUILD, entry=1234),
        expression=expression and compile_network(expression, *BUILD, entry=4321),
    )


@dataclass
class Case:
    job: DetectJob
    maps: list[np.ndarray]
    checks: np.ndarray  # the outputs of each check in turn

    @classmethod
    def empty(cls, job):
        maps = [np.full(shape, LEAST - 1) for shape in job.detector.proposer.map_shapes(*job.frame_shape)]
        return cls(job, maps, np.zeros((check_limit(*job.frame_shape), len(CHECK_OUTPUTS.labels)), int))

    @classmethod
    def random(cls, job, seed, candidates, values=range(-128, 128), scores=range(LEAST, 128)):
        case, rng = cls.empty(job), np.random.default_rng(seed)
        for cells in case.maps:
            cells[...] = rng.choice(values, cells.shape)
            cells[..., 0] = rng.integers(-128, LEAST, cells.shape[:2])
            rows, columns = (rng.integers(size, size=candidates) for size in cells.shape[:2])
            cells[rows, columns, 0] = rng.choice(scores, candidates)
        return replace(case, checks=rng.choice(values, case.checks.shape))

    def expected(self):
        """The spec's faces, and what it made of each candidate that it checked."""
        outputs, checked, refine = iter(self.checks), [], Detection.of

        def note(candidate, outputs):
            checked.append((candidate, refine(candidate, outputs)))
            return checked[-1][1]

        with (
            patch.object(Proposer, "run", lambda *_: self.maps),
            patch.object(Network, "run", lambda *_: next(outputs)[None]),
            patch.object(Detection, "of", note),
        ):
            return self.job.detector.find(np.zeros(self.job.frame_shape, np.uint8), self.job.threshold), checked

    def store(self, bench):
        cells = np.concatenate([cells.reshape(-1, cells.shape[2]) for cells in self.maps]).astype(np.int8).view("<u2")
        first = frame_store.slot_address(SLOT) + frame_store.MAPS_OFFSET
        bench.memory[first:][: len(cells) * frame_store.CELL_WORDS].reshape(len(cells), -1)[:, :3] = cells
        bench.store(self.job.settings_address(SLOT), self.job.settings)

    async def check(self, bench):
        """Compares the faces, and every job that the network core was given. Gives the faces and the checks."""
        job, (faces, checked) = self.job, self.expected()
        script, jobs, expressions = [0], [job.to_bytes(SLOT)], []
        for (candidate, face), outputs in zip(checked, self.checks, strict=False):
            jobs.append(job.check.job(SLOT, job.frame_shape, job.detector.framing.crop(candidate.square)))
            script += outputs[::-1].tolist()
            if job.expression and face.score >= job.threshold:
                crop = portrait_crop(face, EXPRESSION.preprocessing, *job.expression.crop_size[::-1])
                jobs.append(job.expression.job(SLOT, job.frame_shape, crop))
                expressions.append(bench.random.randbytes(job.expression.result_bytes))
                script += expressions[-1]
        self.store(bench)
        bench.store(SCRIPT_ADDRESS, (np.array(script) & 0xFF).astype("<u2").tobytes())

        result, _ = await bench.run(job.to_bytes(SLOT), limit=100_000)
        log = bench.memory[LOG_ADDRESS:][: len(jobs) * JOB_WORDS].reshape(-1, JOB_WORDS)
        assert [entry.tobytes() for entry in log] == jobs
        assert (job.faces(result), job.checks(result)) == (faces, len(checked))
        if job.expression:
            np.testing.assert_array_equal(job.expressions(result), job.expression.rows(expressions))
        return faces, len(checked)


@cache
def harness():
    return CoreHarness(WithJobRegister(DetectorCore(ScriptedNetwork())))


def run(test, **options):
    simulate_compiled(harness(), test, **options)


def check_all(cases, **options):
    """Gives each case's number of faces and of checks."""
    counts = []

    async def test(bench):
        for case in cases:
            faces, checks = await case.check(bench)
            counts.append((len(faces), checks))

    run(test, **options)
    return counts


def test_full_range_values_with_stalls():
    jobs = [detect_job((37, 75), 40), detect_job((64, 50), 90, expression=EXPRESSION)]
    counts = check_all([Case.random(job, seed, 5) for seed, job in enumerate(jobs)], latency=(1, 20))
    assert all(0 < faces < checks for faces, checks in counts)


@pytest.mark.slow
def test_many_random_frames():
    rng, cases = np.random.default_rng(0), []
    for seed in range(60):
        shape, threshold = tuple(rng.integers(8, 120, 2).tolist()), int(rng.integers(-50, 150))
        job = detect_job(shape, threshold, expression=EXPRESSION if seed % 2 else None)
        values = range(-128, 128) if seed % 3 else range(-8, 48)
        cases.append(Case.random(job, seed, 8, values, range(LEAST, 128 if seed % 4 else LEAST + 3)))
    assert sum(faces for faces, _ in check_all(cases)) > len(cases)


def test_extreme_values_at_the_far_corner_of_the_largest_frames():
    cases = []
    for seed, shape in enumerate([(64, 2047), (2047, 8)]):
        job = detect_job(shape, -256, (64,), EXPRESSION if seed else None)
        job = replace(job, detector=replace(job.detector, face_reach=256))
        cases.append(Case.random(job, seed, 2, values=[-128, -127, 127], scores=[LEAST, 127]))
        cases[-1].maps[0][0, 0, :3], cases[-1].maps[0][-1, -1, :3] = (127, -128, -128), (127, 127, 127)
    assert all(faces > 1 for faces, _ in check_all(cases, stalls=0, latency=(3, 3)))


def test_ties_go_by_head_then_row_then_column_up_to_the_limit_of_checks(monkeypatch):
    monkeypatch.setattr("ffp.detector.detector._FEWEST_CHECKS", 7)
    case = Case.empty(detect_job((16, 24), LEAST, (8, 16)))
    for cells in case.maps:
        cells[...] = (LEAST, 8, 8, 5, 1, 0)  # too small to drop a neighbour, or itself
    case.maps[0][1, 1, 0] = case.maps[1][0, 1, 0] = LEAST + 1
    assert check_all([case], stalls=0, latency=(1, 1)) == [(7, 7)]


@pytest.mark.parametrize("accepted", [False, True])
def test_a_neighbour_is_dropped_only_strictly_inside_the_box(accepted):
    """Cells are 32 sixteenths apart, and the box's edges lie just inside, on and just outside those about it."""
    cases = []
    for size in (63, 64, 65):
        case = Case.empty(detect_job((8, 8), 100 if accepted else 200, (2,)))
        for row, column in ((0, 1), (1, 0), (1, 2), (2, 1)):
            case.maps[0][row, column] = (LEAST, 0, 0, 9, 0, 0)
        case.maps[0][1, 1] = (100, 0, 0, 9, 0, 32 if accepted else size)
        case.checks[0, 6:8] = 2 * (size - 64)
        cases.append(case)
    assert [checks for _, checks in check_all(cases, stalls=0, latency=(1, 1))] == [5, 5, 1]


@pytest.mark.parametrize("accepted", [False, True])
def test_the_reach_scales_the_box_that_is_cleared(accepted):
    """The box is 64 sixteenths wide, so its neighbours, 32 away, are inside from a reach of 130."""
    cases = []
    for reach in (0, 129, 130, 256):
        job = detect_job((8, 8), 100 if accepted else 200, (2,))
        reaches = {"face_reach": reach, "miss_reach": 0} if accepted else {"face_reach": 0, "miss_reach": reach}
        cases.append(Case.empty(replace(job, detector=replace(job.detector, **reaches))))
        cases[-1].maps[0][0, 1] = cases[-1].maps[0][1, 0] = (LEAST, 0, 0, 9, 0, 0)
        cases[-1].maps[0][1, 1] = (100, 0, 0, 9, 0, 32)
    assert [checks for _, checks in check_all(cases, stalls=0, latency=(1, 1))] == [3, 3, 1, 1]


def test_the_expression_takes_four_taps_from_the_height_that_the_spec_gives():
    case = Case.empty(detect_job((8, 16), expression=EXPRESSION))
    case.maps[0][0] = [(LEAST, -100, 0, 40, 9, 50), (LEAST, 100, 0, 40, 9, 50)]
    case.checks[1, 7] = -1  # just under 25 pixels, which the first has exactly
    faces, _ = case.expected()
    assert [portrait_crop(face, EXPRESSION.preprocessing, 10, 6).taps for face in faces] == [4, 2]
    check_all([case], stalls=0, latency=(1, 1))


def test_a_row_of_the_most_cells_and_a_frame_with_no_candidate():
    widest = Case.empty(detect_job((8, 2047), 0, (4,)))
    widest.maps[0][1, [0, 510], 0] = LEAST
    assert check_all([widest, Case.empty(detect_job((8, 8)))], stalls=0) == [(2, 2), (0, 0)]


@pytest.mark.parametrize("good_bytes", [0, 1, 12, 15])
def test_a_job_ends_without_its_trailer_if_the_network_core_gives_up(good_bytes):
    case = Case.empty(detect_job((8, 8), expression=EXPRESSION))
    case.maps[0][0, 0, 0] = LEAST

    async def test(bench):
        case.store(bench)
        bench.store(SCRIPT_ADDRESS, np.array([0] * good_bytes + [GIVE_UP], "<u2").tobytes())
        result, _ = await bench.run(case.job.to_bytes(SLOT), limit=5000)
        with pytest.raises(FfpError, match="broke off"):
            case.job.faces(result)
        await case.check(bench)

    run(test)


def test_a_job_with_no_settings_ends():
    job = detect_job((8, 8))

    async def test(bench):
        bench.memory[:] = 0
        assert job.faces((await bench.run(job.to_bytes(SLOT), limit=5000))[0]) == []

    run(test, stalls=0, latency=(1, 1))


def test_an_ordinary_job_passes_through():
    program = compile_network(EXPRESSION, *BUILD)
    job, answer = program.job(SLOT, (30, 40), program.crop((1, 2, 80, 90))), bytes(range(program.result_bytes))

    async def test(bench):
        bench.store(SCRIPT_ADDRESS, np.array(list(answer), "<u2").tobytes())
        assert (await bench.run(job))[0] == answer
        assert bench.memory[LOG_ADDRESS:][:JOB_WORDS].tobytes() == job

    run(test)
