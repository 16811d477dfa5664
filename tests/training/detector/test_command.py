import numpy as np
import pytest

from ffp.detector.file import detector_notes, load_detector
from ffp.model_file import SHIPPED
from host import Analyzer
from training import cli, session

pytest.importorskip("torch")


def train(data, out, *options):
    return cli.main([str(part) for part in ("detector", "--data", data, "--out", out, *options)])


def test_an_interrupted_run_resumes_to_the_same_file(rings, tmp_path, monkeypatch, capsys):
    options = "--length", 0.0001, "--hold-out", 0.1
    assert train(rings, tmp_path / "unbroken.ffp", *options) == 0
    assert not load_detector(tmp_path / "unbroken.ffp").finds_eyes

    save = session.Checkpoint.save

    def save_and_stop(checkpoint, stage, description, arrays):
        save(checkpoint, stage, description, arrays)
        if (stage, description["step"]) == ("Check", 3):
            raise KeyboardInterrupt

    monkeypatch.setattr(session, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(session.Checkpoint, "save", save_and_stop)
    assert train(rings, tmp_path / "d.ffp", *options) == cli.INTERRUPTED
    assert train(rings, tmp_path / "d.ffp", *options) == 1
    assert "add --resume" in capsys.readouterr().err
    assert train(rings, tmp_path / "d.ffp", *options, "--resume", "--workers", 2) == 0
    assert (tmp_path / "d.ffp").read_bytes() == (tmp_path / "unbroken.ffp").read_bytes()


def test_a_fine_tuned_detector_keeps_the_notes_of_the_one_it_started_from(rings, tmp_path):
    assert train(rings, tmp_path / "d.ffp", "--init", "neural", "--length", 0.0001, "--hold-out", 0.1) == 0
    origin = detector_notes(tmp_path / "d.ffp")["fine_tuned_from"]
    assert origin == {"model": "neural", "notes": detector_notes("neural")} and origin["notes"]["photos"]


def test_a_classifier_is_not_replaced(rings, tmp_path):
    (tmp_path / "m.ffp").write_bytes(content := (SHIPPED / "tiny.ffp").read_bytes())
    assert train(rings, tmp_path / "m.ffp") == 1
    assert (tmp_path / "m.ffp").read_bytes() == content


@pytest.mark.slow
@pytest.mark.parametrize("options", [("--length", 0.01), ("--init", "neural", "--length", 0.15)])
def test_another_kind_of_object_is_learnt(rings, new_ring_photo, tmp_path, options):
    assert train(rings, tmp_path / "rings.ffp", *options) == 0
    analyzer, rng, right = Analyzer(detector=tmp_path / "rings.ffp"), np.random.default_rng(1), 0
    for grey, boxes in (new_ring_photo(rng) for _ in range(30)):
        found = analyzer.analyze(grey)
        assert all(face.eyes is None and face.facing is None for face in found)
        places = sorted(face.box for face in found)
        right += len(places) == len(boxes) and np.abs(np.subtract(places, boxes)).max(initial=0) < 12
    assert right >= 27
