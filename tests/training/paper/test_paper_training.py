import cv2
import numpy as np
import pytest
from PIL import Image

from ffp.errors import FfpError
from ffp.model_file import load_model, save_model
from host import Analyzer
from host.images import read_image, to_grey
from host.pipelines.eyes.geometry import Eyes
from host.sample import PHOTO
from training.dataset import Dataset
from training.genetic.history import load_histories
from training.paper.cli import main
from training.paper.template import fit_template
from training.paper.units import unit_targets

GREY = to_grey(read_image(PHOTO))
PUPILS = np.array([[140.3, 87.4], [180.3, 89.7]])


def jittered_face(rng):
    """A 48x48 crop, and its eyes."""
    matrix = cv2.getRotationMatrix2D((159.5, 99.5), rng.normal(0, 4), rng.uniform(0.52, 0.58))
    matrix[:, 2] += np.array([23.5 - 159.5, 23.5 - 99.5]) + rng.normal(0, 1, 2)
    eyes = np.column_stack([PUPILS - 0.5, [1, 1]]) @ matrix.T + 0.5
    return cv2.warpAffine(cv2.blur(GREY, (2, 2)), matrix, (48, 48)), Eyes(*(complex(*eye) for eye in eyes))


def test_a_unit_without_labels_follows_the_expressions_that_show_it():
    names = ("Happy", "sadness", "surprised", "disgust", "neutral")
    faces = Dataset.of_classes(np.zeros((5, 48, 48), np.uint8), np.arange(5), names)
    targets = unit_targets(faces)
    assert targets["AU6"].tolist() == [1, 0, 0, 0, 0]
    assert targets["AU1"].tolist() == [0, 1, 1, 0, 0]
    with pytest.raises(FfpError, match="AU1 has no labels"):
        unit_targets(Dataset.of_classes(faces.inputs[:2], np.arange(2), ("yes", "no")))


def test_a_fitted_template_finds_the_eyes_that_it_was_shown(tmp_path):
    rng = np.random.default_rng(0)
    images, eyes = zip(*(jittered_face(rng) for _ in range(20)), strict=True)
    save_model(fit_template(np.array(images), list(eyes), rng).as_model(), tmp_path / "eyes.ffp")
    (face,) = Analyzer(pipeline="paper", eye_template=tmp_path / "eyes.ffp").analyze(
        GREY[56:143, 116:203], cropped=True
    )
    assert np.abs(face.eyes - (PUPILS - [116, 56])).max() < 2


@pytest.mark.parametrize("method", ["genetic", pytest.param("both", marks=pytest.mark.slow)])
def test_either_method_learns_facs_codes_from_a_csv(method, tmp_path, capsys):
    if method == "both":
        pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    units = [1, 2, 4, 5, 6, 9, 10, 15, 16, 17, 25, 26]
    lines = ["file," + ",".join(f"AU{unit:02}" for unit in units)]
    for name in ("shut", "open"):
        (tmp_path / "faces" / name).mkdir(parents=True)
        for number in range(20):
            image, eyes = jittered_face(rng)
            if name == "open":
                cv2.circle(image, (round(eyes.mouth.real), round(eyes.mouth.imag)), 6, 0, cv2.FILLED)
            Image.fromarray(image).save(tmp_path / "faces" / name / f"{number}.png")
            codes = ("C" if name == "open" and unit >= 25 else "0" for unit in units)
            lines.append(f"{name}/{number}.png," + ",".join(codes))
    (tmp_path / "codes.csv").write_text("\n".join(lines))
    data, out = ["--data", str(tmp_path / "faces"), "--labels", str(tmp_path / "codes.csv")], tmp_path / "own.ffp"

    assert main(["networks", *data, "--out", str(out), "--method", method, "--generations", "40"]) == 0
    assert load_model(out).notes["derived_units"] == []
    assert load_model(out).notes["generations"] == {"pyramids": 40, "expression": 40}
    assert len(load_histories(tmp_path / "own.ffp.history.json")) == 4
    analyzer = Analyzer(pipeline="paper", model=out)
    shut, opened = (analyzer.analyze(tmp_path / "faces" / name / "0.png", cropped=True)[0] for name in ("shut", "open"))
    assert (shut.emotion, opened.emotion) == ("shut", "open")
    assert opened.action_units["AU26"] > shut.action_units["AU26"] + 0.3
    assert main(["evaluate", str(out), *data]) == 0
    assert "AU26 1.00" in capsys.readouterr().out
