import json
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from ffp.model_file import load_model
from host import cli as ffp
from host.extras import install_command
from training import cli
from training.data import folders

SCALING = ("--mean", 0.4, "--std", 0.2)


@pytest.fixture
def network(graph, shapes):
    """Knows band, blob and pillar, in that order: random filters, and a last layer fitted by least squares."""
    g = graph(["batch", 1, 24, 24]).conv(1, 4, pads=[1] * 4, strides=[2, 2]).add("Clip", 0.0, 6.0).norm(4)
    g.add("MaxPool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4).add("Relu").conv(1, 4, group=4).add("Flatten")
    examples = shapes(600, 24, 24, seed=1)
    features = np.c_[float_outputs(g.save(), examples.inputs), np.ones(600)]
    fitted = np.linalg.solve(features.T @ features + np.eye(65) * 10, features.T @ examples.targets * 6)
    return g.add("Gemm", fitted[:-1], fitted[-1]).add("Softmax").save()


def float_outputs(path, images):
    return onnxruntime.InferenceSession(path).run(None, {"image": np.float32((images[:, None] / 255 - 0.4) / 0.2)})[0]


@pytest.fixture
def run(network, shape_folders, tmp_path, capsys):
    def run(*options, data=shape_folders, out=tmp_path / "m.ffp", status=0):
        """The report, or the refusal."""
        arguments = ["import", network, "--data", data, "--out", out, "--json", *options]
        assert cli.main(list(map(str, arguments))) == status, capsys.readouterr().err
        assert (tmp_path / "m.ffp").exists() == (status == 0)
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def analyze(capsys, *arguments):
    assert ffp.main(["analyze", *map(str, arguments), "--cropped", "--json"]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_the_report_is_that_of_the_float_network_and_of_evaluate(run, network, shape_folders, tmp_path, capsys):
    shutil.copytree(shape_folders, tmp_path / "set" / "train")
    test = shutil.copytree(shape_folders, tmp_path / "set" / "test")
    for path in sorted(test.glob("band/*"))[:6]:
        path.rename(test / "blob" / path.name)
    report = run(*SCALING, data=tmp_path / "set")
    assert (report["classes"], report["class_order"]) == (["band", "blob", "pillar"], "folders")
    assert report["input_range"] == pytest.approx([-2, 3])

    paths = sorted(test.glob("*/*"))
    scores = float_outputs(network, np.stack([Image.open(path) for path in paths]))
    right = [report["classes"][row.argmax()] == path.parent.name for row, path in zip(scores, paths, strict=True)]
    assert 0.8 < report["float_accuracy"] == np.mean(right) < 1
    assert cli.main(["evaluate", str(tmp_path / "m.ffp"), "--data", str(tmp_path / "set"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] == report["integer_accuracy"]
    assert report["accuracy_lost"] == report["float_accuracy"] - report["integer_accuracy"] < 0.02
    faces = [line["faces"][0] for line in analyze(capsys, *paths, "--model", tmp_path / "m.ffp")]
    assert np.abs([list(face["scores"].values()) for face in faces] - scores).max() < 0.03


def test_class_folders_are_split_between_calibration_and_scoring(run):
    report = run(*SCALING, "--calibration-images", 21)
    assert (report["calibration_images"], report["examples"], report["labelled_examples"]) == (21, 39, 39)


def test_a_flat_folder_gives_agreement(run, shape_folders):
    report = run(*SCALING, data=shape_folders / "band")
    assert (report["classes"], report["examples"], report["accuracy_lost"]) == (["0", "1", "2"], 10, None)
    assert report["agreement"] == 1
    report = run(*SCALING, "--unlabelled", "--classes", "a, b,c")
    assert (report["classes"], report["examples"], report["float_accuracy"]) == (["a", "b", "c"], 30, None)


def test_classes_in_another_order_are_refused_with_the_right_one(run, shape_folders):
    (shape_folders / "band").rename(shape_folders / "wide band")
    for stated in ([], ["--classes", "blob", "pillar", "wide band"]):
        assert "with --classes 'wide band' blob pillar" in run(*SCALING, *stated, status=1)
    assert run(*SCALING, "--classes", "wide band", "blob", "pillar")["integer_accuracy"] > 0.9
    assert run(*SCALING, "--classes", "blob", "pillar", "wide band", "--trust")["integer_accuracy"] < 0.1


def test_an_order_that_the_images_cannot_confirm_is_refused(run, shape_folders):
    assert "cannot confirm the order" in run(*SCALING, "--calibration-images", 3, status=1)
    assert "--classes names 2" in run("--classes", "a", "b", status=1)
    assert "a different name for each" in run("--classes", "a,b,a", status=1)
    assert "no class 'band'" in run("--classes", "a,b,c", status=1)
    shutil.rmtree(shape_folders / "blob")
    assert "has 3 classes, but" in run(*SCALING, status=1)
    report = run(*SCALING, "--classes", "band,blob,pillar")
    assert report["integer_accuracy"] == report["float_accuracy"] > 0.8


def test_a_scaling_that_the_images_refute_is_refused(run):
    assert "scaling looks wrong" in run("--input-range", 0, 255, status=1)
    assert "two different numbers" in run("--input-range", 1, 1, status=1)


def test_a_mean_in_grey_levels_needs_its_range(run):
    """Without classes nothing else would notice, and two networks that see no picture agree perfectly."""
    for options in (["--mean", 102, "--std", 51], ["--std", 255]):
        assert "--input-range 0 255" in run(*options, "--unlabelled", status=1)
    assert run("--input-range", 0, 255, "--mean", 102, "--std", 51)["input_range"] == pytest.approx([-2, 3])


def test_refusals_come_before_any_image_is_read(run, graph, network, monkeypatch):
    monkeypatch.delattr(folders, "read_image")
    assert "exists and is not a classifier" in run(out=network, status=1)
    graph([1, 1, 24, 24]).dense(576, 1900).dense(1900, 3).save()
    assert "too large for the de0nano board" in run("--board", "de0nano", status=1)
    graph([1, 1, 24, 24]).add("Tanh").dense(576, 3).save()
    assert "Tanh 'tanh0'" in run(status=1)


def test_a_network_too_large_for_the_default_board_still_imports(run, graph):
    graph([1, 1, 24, 24]).dense(576, 1900).dense(1900, 3).save()
    board = run("--unlabelled")["board"]
    assert (board["fits"], board["cycles"]) == (False, None) and "room for" in board["reason"]


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert install_command("onnx") in run(status=1)


def test_it_needs_no_pytorch(network, shape_folders, tmp_path):
    script = "import sys; from training.cli import main; sys.exit(main() or 'torch' in sys.modules)"
    arguments = ["import", network, "--data", shape_folders, "--out", tmp_path / "m.ffp", *map(str, SCALING)]
    printed = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert "points\nFits de0nano: " in printed.stdout


def test_an_imported_model_can_be_fine_tuned_to_other_classes(run, shape_folders, tmp_path, capsys):
    pytest.importorskip("torch")
    run(*SCALING)
    (shape_folders / "band").rename(shape_folders / "stripe")
    data, tuned = ["--data", str(shape_folders)], str(tmp_path / "tuned.ffp")
    options = ["--init", str(tmp_path / "m.ffp"), "--method", "gradient", "--epochs", "60"]
    assert cli.main(["train", *data, *options, "--out", tuned]) == 0
    assert load_model(tuned).class_names == ("blob", "pillar", "stripe")
    capsys.readouterr()
    assert cli.main(["evaluate", tuned, *data, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] > 0.9


@pytest.mark.slow
def test_the_simulated_board_gives_the_models_answers(run, shape_folders, tmp_path, capsys):
    run(*SCALING)
    arguments = [*shape_folders.glob("*/person0_*"), "--model", tmp_path / "m.ffp"]
    model, sim = (analyze(capsys, *arguments, "--device", device) for device in ("model", "sim"))
    assert {line["ran_on"]["classify"] for line in sim} == {"sim"}
    assert [line["faces"] for line in sim] == [line["faces"] for line in model]


def test_a_mean_for_each_channel_needs_three_channels(run, graph):
    options = "--mean", "0.5,0.4,0.3", "--std", 0.5, "--unlabelled"
    assert "it has one channel" in run(*options, status=1)
    graph(["batch", 24, 24, 3]).dense(24 * 24 * 3).save()
    report = run(*options)
    assert (report["channels"], report["size"]) == (3, [24, 24])
    assert np.array(report["input_range"]) == pytest.approx(np.array([[-1, -0.8, -0.6], [1, 1.2, 1.4]]))
