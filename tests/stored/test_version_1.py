"""Files that the first release, commit ed786d0, wrote. They must never be written again by a later one.

The expected numbers are what that release computed from them.
"""

import gzip
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ffp.gabor import GaborBank
from ffp.model_file import CLASSIFIER_KIND, load_model
from host.pipelines.eyes.calibration import CALIBRATION_KIND, load_calibration
from host.pipelines.eyes.template import TEMPLATE_KIND, load_template
from training import cli

STORED = Path(__file__).parent / "version-1"


def test_a_model_gives_the_same_integers():
    model = load_model(STORED / "model.ffp")
    crops = (np.mgrid[:25, :31] * 37 % 256).astype(np.uint8)
    assert (model.class_names, model.notes["preset"]) == (("across", "down"), "pyramid")
    assert model.classifier.run(model.classifier.preprocessing.prepare(crops)).tolist() == [[4, 5], [-5, 19]]
    assert CLASSIFIER_KIND.may_replace(STORED / "model.ffp")


def test_an_eye_template_gives_the_same_odds():
    template = load_template(STORED / "template.ffp")
    responses = (np.arange(13 * 13 * 4) * 37 % 256 - 128).astype(np.int8).reshape(13, 13, 4)
    assert template.bank == GaborBank(wavelength=5.0, sigma=1.7, gain=2.0)
    assert template.log_odds(responses).ravel() == pytest.approx([-3.20197407, -4.11257051])
    assert TEMPLATE_KIND.may_replace(STORED / "template.ffp")


def test_a_calibration_gives_the_same_distance():
    assert load_calibration(STORED / "calibration.json").distance_cm(60, (640, 480)) == pytest.approx(67.52091243)
    assert CALIBRATION_KIND.may_replace(STORED / "calibration.json")


@pytest.fixture
def stripes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, axis in zip(("stripes/across", "stripes/down"), np.mgrid[:24, :24], strict=True):
        Path(folder).mkdir(parents=True)
        for number in range(10):
            Image.fromarray((axis * (20 + 7 * number) % 256).astype(np.uint8)).save(f"{folder}/{number}.png")


@pytest.mark.parametrize(
    ("name", "options", "first_line"),
    [
        ("genetic", "--generations 6", "Genetic algorithm:  50%"),
        ("gradient", "--method gradient --epochs 200", "Gradient descent:  10%"),
    ],
)
def test_a_checkpoint_resumes_where_it_stopped(name, options, first_line, stripes, capsys):
    if name == "gradient":
        pytest.importorskip("torch")
    Path("m.ffp.checkpoint").write_bytes(gzip.decompress((STORED / f"{name}.ffp.checkpoint.gz").read_bytes()))
    assert cli.main(f"train --data stripes --preset pyramid --out m.ffp --resume {options}".split()) == 0
    assert next(line for line in capsys.readouterr().err.splitlines() if "%" in line).startswith(first_line)
    assert load_model("m.ffp").class_names == ("across", "down")


def test_the_checkpoint_of_a_search_resumes_where_it_stopped(stripes, capsys):
    Path("front").mkdir()
    Path("front/search.checkpoint").write_bytes(gzip.decompress((STORED / "search.checkpoint.gz").read_bytes()))
    options = ["--data", "stripes", "--out", "front", "--generations", "2", "--resume"]
    assert cli.main(["search", str(STORED / "model.ffp"), *options]) == 0
    assert next(line for line in capsys.readouterr().err.splitlines() if "%" in line).startswith("NSGA-II:  50%")
    assert load_model("front/front-01.ffp").class_names == ("across", "down")
