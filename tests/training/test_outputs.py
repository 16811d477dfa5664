import gzip
import importlib
import json
import shutil
import sys
from pathlib import Path

import pytest

from ffp.model_file import SHIPPED
from host.sample import PHOTO
from training import cli

COMMANDS = {
    "training.cli train --data none --preset pyramid": "file",
    "training.cli search default --data none": "folder",
    "training.cli export default --format hex": "folder",
    "training.cli import none.onnx --data none": "file",
    "training.cli detector --data none": "file",
    "training.cli teacher --data none": "file",
    "training.cli distil --data none --teacher none": "file",
    "training.paper.cli networks --data none": "file",
    "training.speech.__main__ --data none": "file",
    "training.identity.__main__ --data none": "file",
    "training.skin none.txt": "file",
}
NEEDS = {"import": "onnxruntime", "detector": "torch", "teacher": "transformers", "distil": "transformers"}


def skip_without_its_extra(command):
    if package := NEEDS.get(command.split()[1]):
        pytest.importorskip(package)


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unusable_out_is_named_before_any_work(command, tmp_path, monkeypatch, capsys):
    skip_without_its_extra(command)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").write_text("mine")
    (tmp_path / "folder").mkdir()
    module, *arguments = command.split()
    faults = {"taken/inner": "taken is not a folder", "x" * 300: "cannot write"}
    writes_file = COMMANDS[command] == "file"
    faults |= {"folder": "is a folder"} if writes_file else {"taken": "taken is not a folder"}
    for out, cause in faults.items():
        monkeypatch.setattr(sys, "argv", [module, *arguments, "--out", out])
        assert importlib.import_module(module).main() == 1
        message = capsys.readouterr().err
        assert cause in message and "--out" in message and "Errno" not in message
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder", "taken"]


OWN_KINDS = {"train": "default", "import": "default", "distil": "default", "networks": "paper"}


@pytest.mark.parametrize(
    "command",
    [name for name in COMMANDS if COMMANDS[name] == "file"] + ["training.paper.cli eyes --data none --labels none"],
)
def test_only_an_earlier_result_of_its_own_kind_may_be_replaced(command, tmp_path, monkeypatch, capsys):
    skip_without_its_extra(command)
    monkeypatch.chdir(tmp_path)
    files = {name: (SHIPPED / f"{name}.ffp").read_bytes() for name in ("default", "paper", "eyes", "speech")}
    files["detector"] = (SHIPPED / "detectors/neural.ffp").read_bytes()
    files["skin"] = (SHIPPED.parent / "skin/fitted.txt").read_bytes()
    files["identity"] = (SHIPPED / "identity.ffp").read_bytes()
    files["gallery"] = gzip.decompress((Path(__file__).parents[1] / "stored/version-1/people.gallery.gz").read_bytes())
    files |= {"labels.csv": b"file,AU12\na.png,1\n", "photo": PHOTO.read_bytes(), "list": b"[1]"}
    module, *arguments = command.split()
    word = arguments[0] if module.endswith("cli") else module.split(".")[1]
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        monkeypatch.setattr(sys, "argv", [module, *arguments, "--out", name])
        assert importlib.import_module(module).main() == 1  # at best for the data, which does not exist
        assert (f"{name} exists and is not" in capsys.readouterr().err) == (name != OWN_KINDS.get(word, word))
        assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("train --data none --preset pyramid --out m.ffp", "m.ffp.checkpoint"),
        ("train --data none --preset pyramid --out m.ffp --resume", "m.ffp.checkpoint"),
        ("search default --data none --out .", "search.history.json"),
        ("evaluate default --data none --plot photo.png", "photo.png"),
        ("search default --data none --out .", "front.png"),
        ("search default --data none --out .", "front-03.ffp"),
        ("export default --format mem --out .", "classifier_bias.mem"),
        ("export default --format mem --out .", "roms.json"),
    ],
)
def test_a_file_in_the_way_of_a_further_result_stops_the_command(command, name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PHOTO, name)
    assert cli.main(command.split()) == 1
    assert f"{name} exists and is not" in capsys.readouterr().err
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: PHOTO.read_bytes()}


def test_an_export_replaces_the_earlier_ones_of_any_format(tmp_path):
    def export(model, extension):
        assert cli.main(["export", model, "--format", extension, "--out", str(tmp_path)]) == 0
        return (tmp_path / f"classifier_bias.{extension}").read_text()

    first = export("tiny", "mem")
    listing = json.loads((tmp_path / "roms.json").read_text())
    del listing["exported"]  # as the first release wrote it
    (tmp_path / "roms.json").write_text(json.dumps(listing))
    export("tiny", "hex")
    assert export("default", "mem") != first
