import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from ffp import rom
from ffp.engine import NetworkSizes, compile_network
from ffp.model_file import load_model
from ffp.network import Head
from ffp.scratch import ScratchSizes
from host.extras import install_command
from training import cli, session
from training.heads import with_class_names, with_heads
from training.presets import PRESETS


def run(*arguments):
    return cli.main([str(argument) for argument in arguments])


def train(data, out, *options):
    return run("train", "--data", data, "--out", out, *options)


@contextmanager
def interrupted_in(stage):
    save = session.Checkpoint.save

    def save_and_interrupt(self, name, *rest):
        save(self, name, *rest)
        if name == stage:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(session, "CHECKPOINT_SECONDS", -1)
        patch.setattr(session.Checkpoint, "save", save_and_interrupt)
        yield


def accuracy(model, data, capsys):
    capsys.readouterr()
    assert run("evaluate", model, "--data", data, "--json") == 0
    return json.loads(capsys.readouterr().out)["accuracy"]


def test_every_preset_is_offered():
    assert tuple(PRESETS) == cli.PRESET_NAMES


def test_a_pyramid_trains_without_pytorch(shape_folders, tmp_path, capsys):
    script = "import sys; sys.modules['torch'] = None; from training.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", script, "train", "--data", shape_folders, "--out", tmp_path / "m.ffp"]
    subprocess.run([*command, "--preset", "pyramid", "--generations", "80"], check=True)
    assert accuracy(tmp_path / "m.ffp", shape_folders, capsys) > 0.8
    refusal = subprocess.run([*command, "--preset", "small"], capture_output=True, text=True)
    assert refusal.returncode == 1
    assert install_command("train") in refusal.stderr


def test_own_classes_are_learnt_scored_and_plotted(shape_folders, tmp_path, capsys):
    pytest.importorskip("torch")
    pytest.importorskip("matplotlib")
    (shape_folders / "band").rename(shape_folders / "$ünï^$ band")
    assert train(shape_folders, tmp_path / "m.ffp", "--epochs", 60, "--generations", 5, "--person") == 0
    assert "1 of 5 people are held out" in capsys.readouterr().err
    assert load_model(tmp_path / "m.ffp").class_names == ("$ünï^$ band", "blob", "pillar")
    assert accuracy(tmp_path / "m.ffp", shape_folders, capsys) > 0.9
    assert run("evaluate", tmp_path / "m.ffp", "--data", shape_folders, "--plot", tmp_path / "m.png") == 0
    assert "mean recall" in capsys.readouterr().out
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")
    assert not list(tmp_path.glob("*.checkpoint"))


def test_fine_tuning_learns_new_classes_and_keeps_the_other_heads(shape_folders, tmp_path, capsys):
    pytest.importorskip("torch")
    assert train(shape_folders, tmp_path / "m.ffp", "--init", "default", "--epochs", 50, "--method", "gradient") == 0
    assert load_model(tmp_path / "m.ffp").classifier.heads[1:] == load_model("default").classifier.heads[1:]
    notes = load_model(tmp_path / "m.ffp").notes
    assert (notes["epochs"], notes["fine_tuned_from"]) == (
        50,
        {"model": "default", "notes": load_model("default").notes},
    )
    assert accuracy(tmp_path / "m.ffp", shape_folders, capsys) > 0.8


def test_the_genetic_algorithm_alone_gives_a_large_model_new_classes(shape_folders, tmp_path, capsys):
    assert (
        train(shape_folders, tmp_path / "m.ffp", "--init", "default", "--method", "genetic", "--generations", 150) == 0
    )
    before, after = (load_model(name).classifier.layers[-2] for name in ("default", tmp_path / "m.ffp"))
    assert before.weights.tolist() == after.weights.tolist()
    assert accuracy(tmp_path / "m.ffp", shape_folders, capsys) > 0.7


@pytest.mark.parametrize("stage", ["Gradient descent", "Quantisation-aware descent", "Genetic algorithm"])
def test_resuming_with_other_workers_ends_with_the_unbroken_runs_model(stage, shape_folders, tmp_path, capsys):
    pytest.importorskip("torch")
    options = "--preset", "tiny", "--epochs", 8, "--generations", 3, "--hold-out", 0
    for name in ("band", "blob"):
        shutil.copytree(shape_folders / name, shape_folders / name / "again", ignore=shutil.ignore_patterns("again"))
    assert train(shape_folders, tmp_path / "unbroken.ffp", *options) == 0

    with interrupted_in(stage):
        assert train(shape_folders, tmp_path / "m.ffp", *options) == 130
    assert train(shape_folders, tmp_path / "m.ffp", *options) == 1
    assert "add --resume" in capsys.readouterr().err
    assert train(shape_folders, tmp_path / "m.ffp", *options, "--resume", "--workers", 2) == 0
    assert (tmp_path / "m.ffp").read_bytes() == (tmp_path / "unbroken.ffp").read_bytes()


def test_a_killed_run_resumes_and_refuses_another_command(shape_folders, tmp_path, capsys):
    options = "--preset", "pyramid", "--generations", "60"
    script = "from training import cli, session; session.CHECKPOINT_SECONDS = 0; cli.main()"
    out, checkpoint = tmp_path / "m.ffp", tmp_path / "m.ffp.checkpoint"
    with subprocess.Popen(
        [sys.executable, "-c", script, "train", "--data", shape_folders, "--out", out, *options]
    ) as child:
        while not checkpoint.exists() and child.poll() is None:
            time.sleep(0.01)
        child.kill()
    saved = checkpoint.read_bytes()
    for other, message in (
        ([*options, "--seed", 1], "other data, network or seed"),
        ([*options[:-1], 61], "other settings"),
        ([*options, "--minutes", 100], "other settings of --minutes"),
    ):
        assert train(shape_folders, out, *other, "--resume") == 1
        assert message in capsys.readouterr().err
    checkpoint.write_bytes(saved.replace(b'"step"', b'"stop"'))
    assert train(shape_folders, out, *options, "--resume") == 1
    assert "damaged" in capsys.readouterr().err
    checkpoint.write_bytes(saved)
    assert train(shape_folders, out, *options, "--resume") == 0
    assert train(shape_folders, tmp_path / "unbroken.ffp", *options) == 0
    assert out.read_bytes() == (tmp_path / "unbroken.ffp").read_bytes()


def test_another_method_does_not_take_over_a_checkpoint(shape_folders, tmp_path, capsys):
    pytest.importorskip("torch")
    options = "--epochs", 1, "--generations", 1
    with interrupted_in("Gradient descent"):
        assert train(shape_folders, tmp_path / "m.ffp", *options) == 130
    saved = (tmp_path / "m.ffp.checkpoint").read_bytes()
    assert train(shape_folders, tmp_path / "m.ffp", *options, "--method", "genetic", "--resume") == 1
    assert "other settings" in capsys.readouterr().err and (tmp_path / "m.ffp.checkpoint").read_bytes() == saved


@pytest.mark.parametrize(("losses", "outcome"), [((2, 1), "kept"), ((1, 2), "discarded")])
def test_the_notes_tell_only_what_shaped_the_model(losses, outcome, shape_folders, tmp_path, monkeypatch, capsys):
    before_and_after = iter(losses)
    monkeypatch.setattr("training.pipeline.network_loss", lambda *_: next(before_and_after))
    monkeypatch.chdir(shape_folders)
    options = "--init", "tiny", "--method", "genetic", "--generations", 1, "--epochs", 9
    assert train(".", tmp_path / "m.ffp", *options) == 0
    notes = load_model(tmp_path / "m.ffp").notes
    assert (notes["data"], notes["generations"], notes["evolution"]) == (["shapes"], 1, outcome)
    assert "epochs" not in notes and "--epochs has no effect" in capsys.readouterr().err


def test_a_time_limit_ends_an_endless_run_with_a_model(shape_folders, tmp_path):
    options = "--preset", "pyramid", "--generations", 10**9, "--minutes", 0.002
    assert train(shape_folders, tmp_path / "m.ffp", *options) == 0
    assert load_model(tmp_path / "m.ffp").class_names == ("band", "blob", "pillar")


def test_near_copies_across_the_split_are_reported(shape_folders, tmp_path, capsys):
    for path in list(shape_folders.glob("band/*.png")):
        shutil.copy(path, path.with_name(f"copy of {path.name}"))
    assert train(shape_folders, tmp_path / "m.ffp", "--preset", "pyramid", "--generations", 1) == 0
    assert "is like band/" in capsys.readouterr().err


def test_one_class_is_too_few(shape_folders, tmp_path, capsys):
    for name in ("band", "blob"):
        shutil.rmtree(shape_folders / name)
    assert train(shape_folders, tmp_path / "m.ffp", "--preset", "pyramid") == 1
    assert "at least two class folders" in capsys.readouterr().err


def test_a_network_too_large_for_the_board_is_refused_before_training(shape_folders, tmp_path, capsys, monkeypatch):
    (tmp_path / "speck.py").write_text(
        "import dataclasses, boards\n"
        "sizes = {'network': {'table_words': 64}}\n"
        "BOARD = dataclasses.replace(boards.load_board('de0nano'), name='speck', sizes=sizes)"
    )
    monkeypatch.delattr(session.Stage, "steps")
    assert train(shape_folders, tmp_path / "m.ffp", "--preset", "pyramid", "--board", tmp_path / "speck.py") == 1
    assert "too large for the speck board" in capsys.readouterr().err


def test_export_blames_the_table_for_a_model_that_the_board_could_stream(tmp_path, capsys):
    assert run("export", "identity", "--format", "hex", "--out", tmp_path) == 1
    assert "with the largest table cannot hold the model" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("model", "extension"), [("default", "mem"), *(("tiny", each) for each in rom.FORMATS)])
def test_export_writes_the_engines_table_and_the_plain_numbers(model, extension, tmp_path):
    assert run("export", model, "--format", extension, "--out", tmp_path) == 0
    network, write = load_model(model).classifier, rom.FORMATS[extension]
    table = compile_network(network, NetworkSizes(table_words=1 << 14), ScratchSizes()).words.tolist()
    weights = [weight for layer in network.layers for weight in layer.weights.ravel().tolist()]
    roms = json.loads((tmp_path / "roms.json").read_text())["networks"]["classifier"]["roms"]
    table += [0] * (7168 - len(table))
    assert (tmp_path / f"classifier_table.{extension}").read_text() == write(table, 32)
    assert (tmp_path / roms["weights"]["file"]).read_text() == write(weights, 8)


def test_search_writes_the_front_and_never_over_another(shape_folders, tmp_path, capsys):
    assert train(shape_folders, tmp_path / "m.ffp", "--preset", "pyramid", "--generations", 30) == 0
    command = "search", tmp_path / "m.ffp", "--data", shape_folders, "--out", tmp_path / "front", "--generations", 2
    assert run(*command) == 0
    for member in json.loads((tmp_path / "front" / "front.json").read_text())["front"]:
        program = compile_network(
            load_model(tmp_path / "front" / member["file"]).classifier, NetworkSizes(), ScratchSizes()
        )
        assert (member["cycles"], member["bytes"]) == (program.cycles, 4 * len(program.words))
    assert run(*command) == 1
    assert "another search" in capsys.readouterr().err


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_search_needs_enough_examples_to_rank_channels(shape_folders, tmp_path, capsys):
    assert train(shape_folders, tmp_path / "m.ffp", "--init", "tiny", "--method", "genetic", "--generations", 1) == 0
    command = "search", tmp_path / "m.ffp", "--data", shape_folders, "--generations", 1, "--out"
    for kept, status in ((3, 0), (2, 1)):  # of each of the three classes
        for folder in shape_folders.iterdir():
            for path in sorted(folder.iterdir())[kept:]:
                path.unlink()
        assert run(*command, tmp_path / f"front{kept}") == status
    assert "at least 8 examples" in capsys.readouterr().err


@pytest.mark.parametrize("call", ["evaluate paper", "search paper --out front", "train --init paper --out m.ffp"])
def test_a_model_of_another_kind_is_named(call, shape_folders, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(*call.split(), "--data", shape_folders) == 1
    assert "training: paper: the model has no network 'classifier'" in capsys.readouterr().err


def test_the_classes_and_their_counts_come_before_the_training(shape_folders, tmp_path, monkeypatch, capsys):
    def stop(*_):
        raise KeyboardInterrupt

    for part in ("Training", "PublicTest", "PrivateTest"):
        shutil.copytree(shape_folders, tmp_path / "usage" / part)
    (tmp_path / "usage/Training/blob/person1_1.png").unlink()
    monkeypatch.setattr(session.Stage, "steps", stop)
    assert train(tmp_path / "usage", tmp_path / "m.ffp", "--preset", "pyramid") == 130
    assert "Classes: 'band' 20, 'blob' 19, 'pillar' 20" in capsys.readouterr().err


def test_numbered_folders_are_scored_and_an_extra_one_is_left_out(shape_folders, capsys):
    for old, new in {"band": "3 happy", "blob": "6_Neutral", "pillar": "contempt"}.items():
        (shape_folders / old).rename(shape_folders / new)
    assert run("evaluate", "default", "--data", shape_folders, "--json") == 0
    out, errors = capsys.readouterr()
    report = json.loads(out)
    assert (report["examples"], list(report["recall"])) == (40, ["neutral", "happy"])
    assert report["left_out"] == {"contempt": 20} and errors.count("no class 'contempt'") == 1


def test_fine_tuning_on_numbered_folders_starts_from_the_classes_that_they_name():
    network = load_model("default").classifier
    names = ("3 happy", "bored", "Angry")
    start = with_heads(with_class_names(network, names), [Head(name="classes", labels=names)]).layers[-1].weights
    assert (start[[0, 2]] == network.layers[-1].weights[[1, 6]]).all() and not start[1].any()
