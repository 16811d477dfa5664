import numpy as np
import pytest

from ffp import frame_store
from host import Analyzer
from host.devices.model import ModelDevice
from host.images import read_image
from host.pipelines.paper.parts import AREA, EXPRESSION
from host.sample import PHOTO
from host.skin import HostFirst

PICTURE = read_image(PHOTO)[55:155, 115:205]


@pytest.fixture(scope="module")
def simulated():
    with Analyzer("sim", pipeline="paper", min_size=90) as analyzer:
        yield analyzer


def test_every_stage_runs_in_the_gateware_and_gives_the_models_faces(simulated):
    analysis = simulated.examine(PICTURE)
    assert analysis.faces == Analyzer(pipeline="paper", min_size=90).analyze(PICTURE) != []
    assert analysis.ran_on == dict.fromkeys(("skin", "gabor", "parts", "classify"), "sim")
    assert all(analysis.cycles.values())


def test_searching_on_the_host_first_changes_only_where_skin_runs(simulated, monkeypatch):
    monkeypatch.setattr(simulated, "device", HostFirst(simulated.device))
    analysis = simulated.examine(PICTURE)
    assert analysis.faces == Analyzer(pipeline="paper", min_size=90).analyze(PICTURE)
    assert analysis.ran_on == {"skin": "model", "gabor": "sim", "parts": "sim", "classify": "sim"}


def test_more_parts_than_a_frame_holds_and_full_range_vectors(simulated):
    networks, rng = simulated.pipeline.model.networks, np.random.default_rng(0)
    images = rng.integers(0, 256, (frame_store.MAX_SIDE // AREA[1] + 2, *AREA[::-1]), np.uint8)
    vectors = rng.integers(-128, 128, (5, 12), np.int8)
    for stage, network, inputs in (("slide", networks["mouth"], images), ("infer", networks[EXPRESSION], vectors)):
        result, expected = (getattr(device, stage)(network, inputs) for device in (simulated.device, ModelDevice()))
        assert result.ran_on == "sim"
        assert np.array_equal(result.values, expected.values)


def test_the_two_pipelines_take_turns_on_one_board(simulated):
    default = Analyzer()
    expected = [
        analyzer.analyze(PICTURE, cropped=True) for analyzer in (default, Analyzer(pipeline="paper", min_size=90))
    ]
    default.device = simulated.device
    assert [analyzer.analyze(PICTURE, cropped=True) for analyzer in (default, simulated) * 2] == expected * 2
