import itertools
import json
from dataclasses import replace

import pytest

from host.cli import main
from host.devices.device import StageResult
from host.devices.model import ModelDevice
from host.results import Analysis, FallbackWarning
from host.sample import PHOTO

RUNS = [StageResult(0, "COM3", 100), StageResult(0, "model", fallback="too wide"), StageResult(0, "COM3", 20)]


@pytest.mark.parametrize("runs", list(itertools.permutations(RUNS)))
def test_every_run_of_a_stage_counts_in_any_order(runs):
    analysis = Analysis()
    with pytest.warns(FallbackWarning, match="the gabor stage ran on the model: too wide"):
        for run in runs * 2:
            analysis.record("gabor", run)
    assert analysis.runs() == {
        "ran_on": {"gabor": "COM3+model"},
        "cycles": {"gabor": 240},
        "fallbacks": {"gabor": "too wide"},
    }


def test_a_fallback_is_in_each_line_and_is_told_once(monkeypatch, capsys):
    class Small(ModelDevice):
        def gabor(self, *arguments):
            return replace(super().gabor(*arguments), fallback="this build has no gabor core")

    monkeypatch.setattr("host.devices.board.device.open_board", lambda *_: Small())
    assert main(["analyze", str(PHOTO), str(PHOTO), "--device", "sim", "--json"]) == 0
    printed = capsys.readouterr()
    reasons = [json.loads(line)["fallbacks"] for line in printed.out.splitlines()]
    assert reasons == [{"gabor": "this build has no gabor core"}] * 2
    assert printed.err == "ffp: the gabor stage ran on the model: this build has no gabor core\n"
