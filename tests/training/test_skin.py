import json
import os
from pathlib import Path

import numpy as np
import pytest

from ffp.skin import SkinModel, skin_model
from training.skin import main


def fit(colours, out):
    assert main([str(colours), "--out", str(out)]) == 0
    return {name: SkinModel(bytes.fromhex(table)) for name, table in json.loads(out.read_text())["tables"].items()}


def test_each_model_learns_the_colour_that_it_is_given(tmp_path):
    rng = np.random.default_rng(0)
    blue = np.column_stack([rng.normal((200, 110, 70), 8, (2000, 3)), np.full(2000, 1)])
    others = np.column_stack([rng.integers(256, size=(8000, 3)), np.full(8000, 2)])
    np.savetxt(tmp_path / "colours.txt", np.vstack([blue, others]), "%d", "\t", "\r\n")
    models = fit(tmp_path / "colours.txt", tmp_path / "fitted.txt")
    colours = np.array([(70, 110, 200), (35, 55, 100), (200, 110, 70), (128, 128, 128)], np.uint8)
    for name in ("histogram", "bayes", "gaussian"):
        assert models[name].classify(colours).tolist() == [True, True, False, False], name


@pytest.mark.parametrize(
    ("content", "message"),
    [("b g r label\n", "whole numbers"), ("1 2 3\n", "a label"), ("1 2 300 1\n", "0 to 255"), ("1 2 3 1\n", "both")],
)
def test_a_bad_file_is_named(tmp_path, capsys, content, message):
    (tmp_path / "bad.txt").write_text(content)
    assert main([str(tmp_path / "bad.txt"), "--out", str(tmp_path / "out.txt")]) == 1
    error = capsys.readouterr().err
    assert "bad.txt" in error
    assert message in error
    assert not (tmp_path / "out.txt").exists()


def test_the_shipped_tables_come_from_the_uci_set(tmp_path):
    colours = Path(os.environ.get("FFP_DATA", "")) / "uci_skin" / "Skin_NonSkin.txt"
    if not colours.is_file():
        pytest.skip("needs uci_skin in the folder that FFP_DATA names")
    models = fit(colours, tmp_path / "fitted.txt")
    assert models == {name: skin_model(name) for name in ("histogram", "bayes", "gaussian")}
